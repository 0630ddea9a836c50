import numpy as np
import pytest

import gcbackend as gcb

ONES = np.ones((3, 3))


@pytest.fixture(autouse=True)
def _on_the_reference():
    with gcb.device("reference"):
        yield


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (gcb.box, {"size": 1024}, ValueError, "from 1 to 1023"),
        (gcb.box, {"size": 0}, ValueError, "from 1"),
        (gcb.box, {"size": -3}, ValueError, "from 1"),
        (gcb.box, {"size": (3, 3, 3)}, ValueError, "layout='DHW'"),
        (gcb.box, {"size": 3.0}, TypeError, "size must be integers"),
        (gcb.box, {"size": 10**9 + 1}, ValueError, "1023"),
        (gcb.box, {"rounding": "up"}, ValueError, "'nearest', 'truncate'"),
        (gcb.box, {"border": "mirror"}, ValueError, "'reflect101'"),
        (gcb.box, {"layout": "WH"}, ValueError, "'NCHW'"),
        (gcb.box, {"layout": "CHW"}, ValueError, "names 3 axes"),
        (gcb.box, {"border": "constant", "constant": 256}, ValueError, "0 to 255"),
        (gcb.gaussian, {"sigma": -1}, ValueError, "not negative"),
        (gcb.gaussian, {"sigma": np.nan}, ValueError, "finite"),
        (gcb.gaussian, {"sigma": 1e308}, ValueError, "limit of 1023"),
        (gcb.median, {"size": 64}, ValueError, "1 to 63"),
        (gcb.dilate, {"footprint": np.eye(64)}, ValueError, "1 to 63"),
        (gcb.dilate, {"footprint": 0 * ONES}, ValueError, "at least one"),
        (gcb.erode, {"footprint": [1, 1, 1]}, ValueError, "2-D"),
        (gcb.correlate, {"weights": np.ones((33, 33))}, ValueError, "1 to 31"),
        (gcb.correlate, {"weights": ([1] * 1024, [1])}, ValueError, "1 to 1023"),
        (gcb.correlate, {"weights": [1, 2, 1]}, ValueError, "2-D array"),
        (gcb.correlate, {"weights": [[2**31]]}, ValueError, "int32"),
        (gcb.correlate, {"weights": [[np.inf]]}, ValueError, "finite"),
        (gcb.correlate, {"weights": [[1j]]}, TypeError, "real"),
        (gcb.correlate, {"weights": ONES, "scale": 0}, ValueError, "not zero"),
        (gcb.correlate, {"weights": ONES, "dtype": "int64"}, TypeError, "int64"),
        (gcb.sobel, {"size": 7}, ValueError, "3 or 5"),
    ],
)
def test_bad_options(function, options, error, message):
    with pytest.raises(error, match=message):
        function(np.zeros((4, 5), np.uint8), **options)


def test_bad_tensors():
    with pytest.raises(TypeError, match=r"cast\(x, 'float32'\)"):
        gcb.box(ONES)
    with pytest.raises(ValueError, match="2 to 4 axes"):
        gcb.box([1, 2, 3])
    per_row = gcb.Quantization([1, 2, 3], axis=0)
    with pytest.raises(ValueError, match="dequantize"):
        gcb.box(gcb.asarray(ONES, "uint8", quantization=per_row))


def test_out_must_suit_the_result():
    x = ONES.astype(np.uint8)
    with pytest.raises(ValueError, match="out has shape"):
        gcb.box(x, out=gcb.empty((3, 4), "uint8"))
    with pytest.raises(TypeError, match="out has dtype"):
        gcb.correlate(x, ONES, out=gcb.empty((3, 3), "int16"))


def test_several_volumes_are_told_which_axis_they_lack():
    volume = gcb.asarray(np.zeros((3, 4, 5), np.uint8), layout="DHW")
    batch, channels = gcb.stack([volume, volume]), volume[None, None][0]
    with pytest.raises(ValueError, match=r"channel axis with x\[\.\.\., None\]"):
        gcb.box(batch)
    with pytest.raises(ValueError, match=r"batch axis with x\[None\]"):
        gcb.label(channels)
    assert gcb.box(batch[..., None]).layout == "NDHWC"
    assert gcb.label(channels[None])[0].layout == "NCDHW"
