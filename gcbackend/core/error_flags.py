"""What a shader means by the word that it leaves in a tensor's error flag."""

from gcbackend.core.errors import DeviceError

# 2 to 4 are as in shaders/kernels/terms.glsl.
_FAULTS: dict[int, tuple[type[Exception], str]] = {
    1: (
        IndexError,
        "a gather or an assignment with an index out of range; correct the indices, "
        "or give the gather mode='clip', 'wrap' or 'fill'",
    ),
    2: (
        IndexError,
        "a kernel that read an input at an offset beyond its border_size; "
        "enlarge border_size, or clamp the offset",
    ),
    3: (
        IndexError,
        "a kernel that read a channel that its input lacks; "
        "check the image's layout, or clamp the channel",
    ),
    4: (
        DeviceError,
        "a kernel whose loops the driver cut short, as Mesa's software drivers do after 65,535 "
        "turns for up to 16 elements; shorten the loops, or use another device",
    ),
}


def error_of(word: int) -> Exception:
    kind, cause = _FAULTS[word]
    return kind(f"this tensor comes from {cause}")
