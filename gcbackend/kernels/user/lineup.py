"""How the inputs of a user's kernel line up with each other and with its result."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import DEFAULT_LAYOUTS, IMAGE_LAYOUTS, name_of
from gcbackend.core.numbers import DType, require_arithmetic
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion
from gcbackend.kernels.user.formula import UserFormula
from gcbackend.ops.constants import constant_input, host_constant, tensor_constant_shape
from gcbackend.ops.filtering import check_result_dtype
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.op import cached
from gcbackend.schedules.pixels.op import PixelStencil
from gcbackend.schedules.stencil.op import Windowed
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.schedules.stencil.pieces import intersect
from gcbackend.tensors.tensor import Tensor

_pixel_stencil = cached(PixelStencil)


class Lineup(NamedTuple):
    images: tuple[Image, ...]
    # The result: as an image, and its tensor's shape and layout.
    image: Image
    shape: tuple[int, ...]
    layout: str | None


def pixel_op(
    formula: UserFormula,
    sources: tuple[TensorInfo, ...],
    dest: TensorInfo | None,
    options: ImageOptions,
    dtype: DType | None,
    regions: Sequence[ValidRegion | None],
) -> PixelStencil:
    """As `filter_op`, for any inputs and channels. The `regions` are the inputs' valid ones."""
    names, border = formula.code.inputs, Border.of(options.border, options.constant)
    if options.layout is not None:
        as_choice(options.layout, IMAGE_LAYOUTS, "layout")
    lineup = line_up(names, formula.channels, sources, options.layout)
    _check_channels(formula, lineup)
    result = _result(sources[0], lineup, dest, dtype)
    constants = []
    for name, info, image in zip(names, sources, lineup.images, strict=True):
        if border is Border.CONSTANT:
            with _about(name):
                constants.append(TensorInfo(_constant_shape(options, info, image), info.dtype))
    region = _common_region(lineup, regions) if border is Border.UNDEFINED else None
    where = options.border_size, options.window, region
    return _pixel_stencil(
        formula, sources, lineup.images, result, lineup.image, border, tuple(constants), *where
    )


def constant_inputs(op: Windowed, images: Sequence[Tensor], options: ImageOptions) -> list[Tensor]:
    """What follows the images among the op's inputs, for its border."""
    if op.border is not Border.CONSTANT:
        return []
    pairs = zip(images, op.images, strict=True)
    return [constant_input(options.constant, x, image.channel_axis) for x, image in pairs]


@cached
def line_up(
    names: tuple[str, ...],
    channels: int | None,
    sources: tuple[TensorInfo, ...],
    layout: str | None,
) -> Lineup:
    """`layout` names the axes of the inputs of its rank. By default, the highest rank leads."""
    for name, info in zip(names, sources, strict=True):
        # A mask may be bool, but the result takes the first input's dtype.
        if info.dtype != bool or name == names[0]:
            require_arithmetic(info, name)
    lead = max(sources, key=lambda x: (x.ndim == len(layout or ""), x.ndim, bool(x.layout)))
    with _about(names[sources.index(lead)]):
        leader = Image.of(lead, layout)
    images = []
    for name, info in zip(names, sources, strict=True):
        with _about(name):
            if info.ndim == lead.ndim and (layout or info.layout in (None, lead.layout)):
                images.append(Image.of(info, leader.layout))
            elif info.layout in IMAGE_LAYOUTS or (info.layout and not layout):
                images.append(Image.of(info))
            else:
                images.append(_beside(info, leader))
    first, letters = images[0], images[0].layout
    for name, info, image in zip(names, sources, images, strict=True):
        if not _matches(image, first):
            raise ValueError(
                f"input {name!r} has shape {info.shape}, as {image.layout}, but {names[0]!r} has "
                f"{sources[0].shape}, as {letters}: inputs share their height, width and batch"
            )

    lengths = dict(zip(letters, sources[0].shape, strict=True))
    if channels and ("C" in letters or channels > 1):
        lengths["C"] = channels
    shape, seen = tuple(lengths.values()), "".join(lengths)
    named = (name_of(sources[0].layout) if seen == letters else None) or seen
    is_named = sources[0].layout or layout or seen != DEFAULT_LAYOUTS[len(shape)]
    image = Image.of(TensorInfo(shape, sources[0].dtype), seen)
    return Lineup(tuple(images), image, shape, named if is_named else None)


def _beside(info: TensorInfo, leader: Image) -> Image:
    """With no layout of its own, an input lacks the leader's channels, or else its batch."""
    letters = leader.layout
    shorter = letters.replace("C", ""), letters.replace("N", "")
    fitting = [Image.of(info, x) for x in shorter if len(x) == info.ndim]
    matching = [image for image in fitting if _matches(image, leader)]
    return [*matching, *fitting][0] if fitting else Image.of(info)


def _matches(image: Image, other: Image) -> bool:
    """One picture serves a whole batch."""
    return image.shape[1:3] == other.shape[1:3] and image.pictures in (1, other.pictures)


def _check_channels(formula: UserFormula, lineup: Lineup) -> None:
    """Refuse an input whose channels are not the result's, unless the kernel seems to expect it."""
    code, own = formula.code, lineup.image.all_channels
    for name, image, is_mixed in zip(code.inputs, lineup.images, code.mixed, strict=True):
        count = image.all_channels
        if count in (1, own) or 0 in lineup.shape:
            continue
        is_meant = formula.channels and (count > own or not code.is_uniform("C"))
        if not (count and (is_mixed or is_meant)):
            raise ValueError(
                f"input {name!r} has {count} channels, but the result has {own}: read it as "
                f"{name}(dy, dx, c), or set {formula.name}.channels"
            )


def _result(
    first: TensorInfo, lineup: Lineup, dest: TensorInfo | None, dtype: DType | None
) -> TensorInfo:
    """It has `dtype` and `dest`'s quantization, or else the first input's."""
    dtype = first.dtype if dtype is None else dtype
    check_result_dtype(dtype)
    quantization: Quantization | None = first.quantization if dtype == first.dtype else None
    if dest is not None and (dest.shape, dest.dtype) == (lineup.shape, dtype):
        require_arithmetic(dest, "out")
        if dest.quantization:
            return TensorInfo(lineup.shape, dtype, dest.quantization, lineup.layout)
    axis = quantization.axis if quantization else None
    if axis is not None and first.shape[axis] != lineup.shape[axis]:
        raise ValueError(
            "the first input has a scale for each channel, and the result has other channels: "
            "give a quantised out, or a float dtype"
        )
    return TensorInfo(lineup.shape, dtype, quantization, lineup.layout)


def _constant_shape(options: ImageOptions, info: TensorInfo, image: Image) -> tuple[int, ...]:
    if isinstance(options.constant, Tensor):
        return tensor_constant_shape(options.constant, info, image.channel_axis)
    return host_constant(options.constant, info, image.channel_axis).shape


def _common_region(lineup: Lineup, regions: Sequence[ValidRegion | None]) -> ValidRegion:
    """The rows and columns of the result at which every input is valid."""
    spans = dict(zip(lineup.image.layout, map(range, lineup.shape), strict=True))
    for image, region in zip(lineup.images, regions, strict=False):
        if region is None:
            continue
        for letter, axis in ("H", image.height_axis), ("W", image.width_axis):
            start = region.anchor[axis]
            spans[letter] = intersect(spans[letter], range(start, start + region.shape[axis]))
    return ValidRegion([span.start for span in spans.values()], [*map(len, spans.values())])


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"input {name!r}: {error}") from None
