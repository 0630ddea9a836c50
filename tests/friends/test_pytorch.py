"""PyTorch is large, so the `test` extra leaves it out."""

import numpy as np
import pytest

import gcbackend as gcb
from gcbackend.tensors import dlpack

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "bfloat16", "float16", "complex64"])
def test_in_and_out(gpu, dtype):
    source = torch.arange(24).reshape(2, 3, 4).to(getattr(torch, dtype))[:, 1:, ::2].mT
    x = gcb.asarray(source)
    assert x.dtype == dtype
    result = torch.from_dlpack(gcb.permute(x, (2, 0, 1)))
    assert result.dtype == source.dtype
    assert torch.equal(result, source.permute(2, 0, 1))


def test_neither_side_shares_memory(gpu):
    source = torch.ones(3)
    x = gcb.asarray(source)
    source.zero_()
    torch.from_dlpack(x).zero_()
    assert x.numpy().tolist() == [1, 1, 1]


def test_as_an_operand(gpu):
    picked = gcb.gather(torch.tensor([0.5, 1.5]), torch.tensor([1, 0]))
    assert np.from_dlpack(picked).tolist() == [1.5, 0.5]
    picked.copy_from(torch.ones(2))
    assert torch.from_dlpack(picked[0]).item() == 1


def test_convolutions_with_random_options():
    rng = np.random.default_rng(0)
    with gcb.device("reference"):
        for name in ["conv2d", "conv_transpose2d"] * 40:
            stride, dilation, window, padding = rng.integers(1, 4, (4, 2)).tolist()
            groups, taken, made = rng.integers(1, 4, 3).tolist()
            options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
            shape = groups * made, taken, *window
            if name == "conv_transpose2d":
                shape = groups * taken, made, *window
                options["output_padding"] = rng.integers(np.maximum(stride, dilation)).tolist()
            shapes = (2, groups * taken, 8, 9), shape, groups * made
            operands = [torch.from_numpy(rng.integers(-4, 5, each)).float() for each in shapes]
            result = getattr(gcb, name)(*operands, **options, layout="NCHW")
            expected = getattr(torch.nn.functional, name)(*operands, **options)
            assert torch.equal(torch.from_numpy(result.numpy()), expected)


def test_a_request_for_cuda_reaches_the_tensor(gpu, monkeypatch):
    asked = []
    monkeypatch.setattr(dlpack, "card_asked_for", lambda device: asked.append(device) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        torch.from_dlpack(gcb.zeros(1), device="cuda:1")
    assert asked == [(2, 1)]


def test_a_negated_view_keeps_its_sign(gpu):
    assert gcb.asarray(torch._neg_view(torch.ones(1, dtype=torch.bfloat16))).item() == -1
