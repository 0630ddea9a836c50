"""What a call or a kernel object says about an image, beside its tensors."""

from typing import Any, NamedTuple

from gcbackend.core.regions import BorderSize, ValidRegion, Window


class ImageOptions(NamedTuple):
    """`border`, `constant` and `layout` are as the user gave them."""

    border: Any = None
    constant: Any = None
    layout: Any = None
    # What an undefined border leaves out, where that is more than the formula reads.
    border_size: BorderSize | None = None
    # The elements to write, which may be none. None stands for all that the border allows.
    window: Window | None = None
    # The input's, which an undefined border shrinks. None stands for the whole tensor.
    valid_region: ValidRegion | None = None
