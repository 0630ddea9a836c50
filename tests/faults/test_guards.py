"""The guards that other tests rely on notice a stray store."""

import pytest
from support.guards import guarded
from support.plans import run, whole_plan

import gcbackend as gcb


@pytest.mark.parametrize("nbytes", [5, 8, 11])
def test_a_store_into_the_rest_of_the_last_vector_is_noticed(gpu_spec, nbytes):
    device = gcb.device(gpu_spec)
    with pytest.raises(AssertionError, match=rf"\[{nbytes}\] bytes"), device, guarded(device):
        run(whole_plan(3), gcb.zeros(3, "uint32"), gcb.zeros(nbytes, "uint8"))


def test_zeros_and_copies_may_fill_whole_vectors(device):
    assert gcb.zeros(5, "uint8").copy().numpy().tolist() == [0] * 5
