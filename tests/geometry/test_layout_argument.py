"""Options are keys of a cache, which must not get in the way of their checks."""

import numpy as np
import pytest

import gcbackend as gcb

CALLS = {
    "bilateral": (3, 1.0, 1.0),
    "canny": (1, 2),
    "crop_resize": ([[0, 0, 2, 2]], (4, 4)),
    "equalize": (),
    "integral": (),
    "label": (),
    "max_pool": (2,),
    "resize": ((4, 4),),
    "warp_affine": (np.eye(2, 3), (4, 4)),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_list_as_the_layout_is_told_what_is_allowed(name):
    x = gcb.zeros((12, 12), "uint8", device="reference")
    with pytest.raises(ValueError, match=r"layout must be one of 'HW'.*got \['H', 'W'\]"):
        getattr(gcb, name)(x, *CALLS[name], layout=["H", "W"])
