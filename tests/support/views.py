"""Random views of a given shape, as source that means the same for a tensor and for an array."""

import math
from functools import reduce
from random import Random
from typing import NamedTuple

import numpy as np

VECTOR_BYTES = 16
# How a view lies in a parent that is made for it.
STYLES = (*["aligned"] * 3, "shifted", "strided", "channel", "block", "head", "turned", "pitched")


class Axis(NamedTuple):
    """An axis of the parent. `place` is the view's axis, or None if one position is taken."""

    length: int
    place: int | None
    step: int = 1
    # The first position is a multiple of this.
    unit: int = 1


class Cut(NamedTuple):
    """All of a view but its offset."""

    shape: tuple
    axes: list
    # Chooses among equal ways to write it.
    spelling: float
    # If not zero, the axes are those of a run in a flattened parent of this size.
    flat_size: int = 0

    @property
    def whole(self):
        return tuple(axis.length for axis in self.axes)

    @property
    def parent(self):
        return (self.flat_size,) if self.flat_size else self.whole

    def stages(self, offsets):
        """Templates, each for a view of the last. Whatever `offsets` draws, the shapes stay."""
        spelling, stages = Random(self.spelling), []
        if self.flat_size:
            size = math.prod(self.whole)
            start = offsets.randint(0, self.flat_size - size)
            start -= start % VECTOR_BYTES * (spelling.random() < 0.5)
            stages += ["{}.reshape(-1)", f"{{}}[{start}:{start + size}]"]
            stages.append(f"{{}}.reshape({self.whole})")
        key = [self._item(axis, offsets) for axis in self.axes]
        if len(key) > 1 and spelling.random() < 0.4:
            number = spelling.randrange(len(key))
            stages.append(_along(number, item := key[number], spelling))
            key[number : number + 1] = [] if isinstance(item, int) else [slice(None)]
        stages.append(_indexing(key))
        places = [axis.place for axis in self.axes if axis.place is not None]
        if places != sorted(places):
            stages.append(_transposition(np.argsort(places).tolist(), spelling))
        if len(places) < len(self.shape):
            key = [slice(None) if place in places else None for place in range(len(self.shape))]
            stages.append(_indexing(key))
        return stages

    def _item(self, axis, offsets):
        count = 1 if axis.place is None else self.shape[axis.place]
        reach = max((count - 1) * abs(axis.step) + 1, 0)
        start = offsets.randrange(0, axis.length - reach + 1, axis.unit)
        if axis.place is None:
            return start
        if reach == axis.length:
            return slice(None, None, axis.step)
        if axis.step > 0:
            return slice(start, start + reach, axis.step)
        return slice(start + reach - 1, start - 1 if start else None, axis.step)


def around(shape, itemsize, style, rng):
    """A view with a margin around it, in a parent of its own."""
    axes = [Axis(length, place) for place, length in enumerate(shape)]
    style = style if shape else "block"
    last_long = max((place for place, length in enumerate(shape) if length >= 48), default=0)
    cut = rng.choice([len(shape) - 1, last_long, rng.randrange(len(shape) or 1)])
    if style == "aligned":
        # Rows start on a vector and end anywhere, which tempts a shader to store too much.
        cut = rng.choice([cut, last_long])
        unit = VECTOR_BYTES // math.gcd(VECTOR_BYTES, math.prod(shape[cut + 1 :]) * itemsize)
        units = shape[cut] // unit + 1 + 2 * (shape[cut] >= 48)
        axes[cut] = Axis(units * unit, cut, unit=unit)
    elif style in ("channel", "block", "head"):
        number, count = rng.choice([cut, cut + 1]) if style == "channel" else 0, rng.choice([2, 3])
        axes.insert(number, Axis(count, None, unit=count if style == "head" else 1))
    else:
        for place in {cut, rng.randrange(len(shape))}:
            step = rng.choice([1, -1, -1, 2, -2]) if style in ("strided", "turned") else 1
            axes[place] = Axis(shape[place] * abs(step) + rng.choice([1, 2, 3, 4, 7]), place, step)
    if style == "turned":
        axes = rng.choice([axes[::-1], rng.sample(axes, len(axes))])
    size = math.prod(axis.length for axis in axes)
    return Cut(shape, axes, rng.random(), (size + size // 2 + 9) * (style == "pitched"))


def within(parent, shape, rng):
    """A view that only indexes and transposes the parent, if one is soon found."""
    places = [n for n, length in enumerate(shape) if length != 1 or len(shape) <= len(parent)]
    for attempt in range(6 * (len(places) <= len(parent))):
        numbers = rng.sample(range(len(parent)), len(places))
        if not attempt and rng.random() < 0.8:
            numbers.sort()
        axes = [Axis(length, None) for length in parent]
        for number, place in zip(numbers, places, strict=True):
            stride = 1 + (2 * shape[place] - 1 <= parent[number] and rng.random() < 0.3)
            axes[number] = Axis(parent[number], place, stride * rng.choice([1, 1, 1, -1]))
        if all(x.length >= (1 if x.place is None else max(shape[x.place], 1)) for x in axes):
            return Cut(shape, axes, rng.random())
    return None


def reshaping(size, cut):
    """`cut` in a run of a contiguous parent with so many elements, or else just its shape."""
    if math.prod(cut.whole) > size:
        cut = cut._replace(axes=[Axis(length, place) for place, length in enumerate(cut.shape)])
    return cut._replace(flat_size=size) if 0 < math.prod(cut.whole) <= size else None


def smaller(shape, rng):
    """A shape that some views of this one have."""
    shape = [rng.choice([n, n, n, (n + 1) // 2, n - (n > 1), n - 16 * (n > 32)]) for n in shape]
    if len(shape) > 2 and rng.random() < 0.2:
        shape.remove(min(shape))
    return tuple(rng.sample(shape, len(shape)) if rng.random() < 0.2 else shape)


def written(stages, name):
    return reduce(lambda text, stage: stage.format(text), stages, name)


def _along(number, item, spelling):
    if spelling.random() < 0.5 and isinstance(item, slice) and item.step == 1 and item.stop:
        return f"np.split({{}}, [{item.start}, {item.stop}], {number})[1]"
    return _indexing([slice(None)] * number + [item])


def _indexing(key):
    def spelled(item):
        if not isinstance(item, slice):
            return str(item)
        parts = ("" if part is None else str(part) for part in (item.start, item.stop))
        return ":".join(parts) + (f":{item.step}" if item.step not in (None, 1) else "")

    # With an ellipsis, NumPy gives a view even of one element.
    ellipsis = ["..."] * all(isinstance(item, int) for item in key)
    return f"{{}}[{', '.join([*map(spelled, key), *ellipsis])}]"


def _transposition(order, spelling):
    if order == sorted(order, reverse=True):
        return "{}.T"
    return spelling.choice([f"{{}}.transpose({order})", f"np.transpose({{}}, {order})"])
