"""The forest whose trees are a mask's regions, and its launches. See shaders/regions/spans.glsl."""

import itertools
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gcbackend.core.bindings import bind, binding_capacity
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div, round_down, round_up
from gcbackend.core.plan import WORD_BYTES, Binding, Parameter, Variant
from gcbackend.schedules.builder import PlanBuilder, largest_group

SPAN = 32
# Nodes are numbered below 2**31, and a mask has at most a span's worth more than it has pixels.
_MOST_PIXELS = 2**31 - SPAN
# In tiles.comp and labels.comp: a word for each of a span's runs, and two more.
_SHARED_SPAN_BYTES = (2 + SPAN // 2) * WORD_BYTES
# About the reads that it takes to join a span to those of one neighbouring row.
_JOINING_WORK = 8 * SPAN

# The buffer of the temporary that has a name and a number, and at least so many bytes.
Scratch = Callable[[tuple[str, int], int], int]


def check_pixels(x: TensorInfo, name: str) -> None:
    if x.size > _MOST_PIXELS:
        raise ValueError(f"{name} takes at most {_MOST_PIXELS:,} elements, got shape {x.shape}")


class Grid(NamedTuple):
    """Dense images as spans, each of `strip` rows."""

    images: int
    depth: int
    height: int
    width: int
    strip: int = 1

    @property
    def columns(self) -> int:
        return ceil_div(self.width, SPAN)

    @property
    def strips(self) -> int:
        return ceil_div(self.height, self.strip)

    @property
    def spans(self) -> int:
        return self.images * self.depth * self.strips * self.columns

    @property
    def slots(self) -> int:
        """The most runs in a span."""
        return ceil_div(min(self.width, SPAN), 2)

    @property
    def span_bytes(self) -> int:
        """What a page holds for each span."""
        return (2 + self.slots) * WORD_BYTES

    @property
    def nbytes(self) -> int:
        """Of all its pages."""
        return self.spans * self.span_bytes

    def pixels(self, spans: range) -> tuple[int, int]:
        """The first pixel of some spans, and the one after their last."""
        return self._pixel(spans[0], 0, 0), self._pixel(spans[-1], self.strip - 1, SPAN)

    def _pixel(self, span: int, down: int, across: int) -> int:
        strip, column = divmod(span, self.columns)
        plane, strip = divmod(strip, self.strips)
        row = plane * self.height + min(strip * self.strip + down, self.height - 1)
        return row * self.width + min(column * SPAN + across, self.width)


class Page(NamedTuple):
    """Whole strips or a part of one, whose nodes fit a binding, as do their pixels."""

    spans: range
    binding: Binding


def page_spans(grid: Grid, pixel_bytes: int, builder: PlanBuilder) -> int:
    """The most that a page can have, where a pixel of the result has so many bytes."""
    needed = max(grid.span_bytes, grid.strip * min(grid.width, SPAN) * pixel_bytes)
    return binding_capacity(builder.limits) // needed


class Forest:
    """A page has at most `most_spans`.

    Pages may lie in a buffer of pixels that is `consumed`, where `grow` has read those already.
    """

    def __init__(
        self,
        builder: PlanBuilder,
        scratch: Scratch,
        grid: Grid,
        most_spans: int,
        consumed: int | None = None,
    ) -> None:
        self._builder, self._grid = builder, grid
        limits, tuning = builder.limits, builder.tuning.regions
        most = min(tuning.group_size, limits.max_shared_bytes // _SHARED_SPAN_BYTES)
        self._group_size = largest_group(most, limits)
        # A tile is narrower where the image is, and wider where the batch has too few strips.
        strips = grid.spans // grid.columns
        wanted = min(max(tuning.tile_columns, self._group_size // strips), grid.columns)
        self._tile_shift = (wanted - 1).bit_length()
        self.pages, used = [], 0
        for number, spans in enumerate(_cut(grid, most_spans)):
            nbytes = len(spans) * grid.span_bytes
            end = round_up(used + nbytes, builder.target.alignment)
            if consumed is not None and end <= grid.pixels(spans)[0]:
                binding, used = bind(consumed, used, used + nbytes, limits), end
            else:
                binding = bind(scratch(("page", number), nbytes), 0, nbytes, limits)
            self.pages.append(Page(spans, binding))
        self._starts = [page.spans.start for page in self.pages]

    def grow(self, mask: int, connectivity: int, hysteresis: bool = False) -> None:
        """Make a tree of each region of a buffer's bytes."""
        grid, shift = self._grid, self._tile_shift
        for page in self.pages:
            columns = min(grid.columns, len(page.spans))
            down = ceil_div(len(page.spans) // columns, self._group_size >> shift)
            self.launch(
                "tiles",
                page,
                self.bind_pixels(mask, page, 1),
                invocations=ceil_div(columns, 1 << shift) * down * self._group_size,
                CONNECTIVITY=min(connectivity, 2),
                HYSTERESIS=hysteresis,
            )
        work = _JOINING_WORK * (1 if grid.depth == 1 else 4)
        for page, *earlier in self._seams():
            defines = {"CONNECTIVITY": connectivity, "IS_VOLUME": grid.depth > 1}
            self.launch("seams", page, None, *earlier, work=work, PAGES=1 + len(earlier), **defines)

    def inherit(self, number: int) -> None:
        """Free a page from those before it, whose roots are final."""
        page = self.pages[number]
        for earlier in self.pages[self._page_at(page.spans.start - self._steps[-1] - 1) : number]:
            self.launch("inherit", page, None, earlier)

    def bind_pixels(self, buffer: int, page: Page, itemsize: int) -> tuple[Binding, int]:
        return self.bind(buffer, *self._grid.pixels(page.spans), itemsize)

    def bind(self, buffer: int, start: int, stop: int, itemsize: int) -> tuple[Binding, int]:
        """Some elements, and the one at which their binding starts."""
        binding = bind(buffer, start * itemsize, stop * itemsize, self._builder.limits)
        return binding, binding.offset // itemsize

    def launch(
        self,
        name: str,
        page: Page,
        other: tuple[Binding, int] | None,
        *earlier: Page,
        invocations: int = 0,
        work: int = _JOINING_WORK,
        **defines: int,
    ) -> None:
        """By default with an invocation for each span. `work` is that of each."""
        grid, (binding, origin) = self._grid, other or (None, 0)
        own, earliest, between, *_ = (
            (each.spans.start, len(each.spans)) for each in (page, *earlier, page, page)
        )
        parameters: dict[str, Parameter] = {
            "extent": (grid.width, grid.height, grid.depth),
            "page": own,
            "earliest": earliest,
            "between": between,
            "pixels": grid.pixels(page.spans),
            "origin": origin,
            "run_bits": (grid.slots - 1).bit_length(),
            "tile_shift": self._tile_shift,
        }
        size, invocations = self._group_size, invocations or len(page.spans)
        shader = Variant.of(f"regions/{name}.comp", GROUP_SIZE=size, STRIP=grid.strip, **defines)
        bindings = [each.binding for each in (page, *earlier)] + ([binding] if binding else [])
        groups = ceil_div(invocations, size)
        self._builder.launch(shader, parameters, groups, bindings, invocations * work)

    @property
    def _steps(self) -> list[int]:
        """How far on the later spans that touch one are, give or take one."""
        grid = self._grid
        behind = range(grid.strips - 1, grid.strips + 2) if grid.depth > 1 else ()
        return [strips * grid.columns for strips in (0, 1, *behind)]

    def _page_at(self, span: int) -> int:
        return bisect_right(self._starts, max(span, 0)) - 1

    def _seams(self) -> Iterator[tuple[Page, ...]]:
        """The pages of each launch of seams.comp: its own, the earliest, and one between."""
        pages = self.pages
        for first, page in reversed(list(enumerate(pages))):
            yield (page,)
            start, stop = page.spans.start, page.spans.stop
            reached = (
                range(self._page_at(start + step - 1), self._page_at(stop + step) + 1)
                for step in self._steps
            )
            for last in sorted({each for each in itertools.chain(*reached) if each > first}):
                if last == first + 1:
                    yield pages[last], page
                for between in reversed(pages[first + 1 : last]):
                    yield pages[last], page, between


def _cut(grid: Grid, most: int) -> Iterator[range]:
    """The spans of each page."""
    whole = max(round_down(most, grid.columns), grid.columns)
    for first in range(0, grid.spans, whole):
        stop = min(first + whole, grid.spans)
        yield from (range(start, min(start + most, stop)) for start in range(first, stop, most))
