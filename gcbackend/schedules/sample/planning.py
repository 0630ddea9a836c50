"""Plans for sampling.

Where whole planes fit a binding and windows are small, launches go straight from the source to
the result. Otherwise the result is made in parts: for each part, one launch for every page of the
source that it reads adds to sums in a temporary, and a last one turns the sums into elements.
"""

from collections.abc import Sequence
from enum import IntEnum

from gcbackend.core.bindings import bind, binding_capacity, fits
from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Parameter, Shader, Snippet
from gcbackend.core.splitter import Footprint, split
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.sample import variants, views
from gcbackend.schedules.sample.pages import pages_read
from gcbackend.schedules.sample.sampling import Rescaling, Sampling
from gcbackend.schedules.sample.tiles import SampleTile, choose_tile, is_regular
from gcbackend.schedules.sample.views import CHANNEL, PICTURE, PIXEL, PLANE, ROW

_SUM_BYTES = 8
# This keeps an invocation's loops short enough for every driver.
_MOST_TAPS_AN_INVOCATION = 1 << 14
_UNSCALED = Rescaling()._asdict()


class SamplePass(IntEnum):
    DIRECT = 0
    ACCUMULATE = 1
    FINISH = 2


class SamplePlanner:
    """`inputs` are the sampler's own."""

    def __init__(
        self,
        builder: PlanBuilder,
        sampling: Sampling,
        source: Operand,
        dest: Operand,
        inputs: Sequence[Operand],
        constant: Operand | None,
    ) -> None:
        self.builder, self.limits, self.tuning = builder, builder.limits, builder.tuning.sample
        self.sampling, self.operands = sampling, (source, dest)
        self.source = Operand(
            source.buffer, views.as_images(source.view, sampling.source), source.expr
        )
        self.dest = Operand(dest.buffer, views.as_images(dest.view, sampling.result), dest.expr)
        self.group_size = largest_group(self.tuning.group_size, self.limits)
        nbytes = dest.view.size * sampling.dtype.itemsize
        self.is_specialised = nbytes >= self.tuning.smallest_specialised_bytes

        if not all(operand.is_plain for operand in inputs):
            raise DeclinedError
        self.inputs = list(map(self._whole, inputs))
        self.defines = {
            "GROUP_SIZE": self.group_size,
            **variants.window_defines(sampling, self.tuning),
        }
        if not self.is_specialised:
            self.defines.update(sampling.sampler.general_defines)
        # Unless a plane's channel or picture matters, any number of channels shares one shader.
        self.knows_pictures = not (
            views.has_even_planes(self.source.view) and views.has_even_planes(self.dest.view)
        )
        # Where the constant starts in its binding, or else a word of 8-bit zero points.
        self.constant = sampling.zero % 256 * 0x01010101
        self.values = self.inputs + ([self._bind_constant(constant)] if constant else [])

    def plan(self) -> None:
        if self.sampling.taps > self.tuning.most_solo_taps or not (parts := self._direct_parts()):
            self._plan_in_pages()
        elif self._has_close_pixels(self.source.view) and self._can_store() and self._load_pays():
            self._plan_direct(parts)
        else:
            raise DeclinedError

    def _direct_parts(self) -> list[tuple[range, Binding, Binding]]:
        """Ranges of planes with their bindings. There are none if a single plane is too large."""
        room = self.limits.max_binding_bytes

        def bound(planes: range) -> tuple[range, Binding, Binding]:
            source, dest = [
                bind(operand.number, *views.with_planes(operand.view, planes).extent, self.limits)
                for operand in (self.source, self.dest)
            ]
            return planes, source, dest

        def need(part: tuple[range, Binding, Binding]) -> int:
            return max(part[1].size, part[2].size)

        whole = bound(range(self.sampling.source.planes))
        if need(whole) <= room:
            return [whole]
        cuts = split(whole[:1], lambda cut: [Footprint(need(bound(*cut)), room, (1,))])
        parts = [bound(*cut) for cut in cuts]
        return parts if max(map(need, parts)) <= room else []

    def _plan_direct(self, parts: Sequence[tuple[range, Binding, Binding]]) -> None:
        sampling, source, dest = self.sampling, self.source, self.dest
        snippets, fused = self._fuse() if source.expr or dest.expr else ((), ())
        # Wider windows would make an undefined border wider too.
        may_share = self.is_specialised and sampling.border is not Border.UNDEFINED
        sharing = sampling.sampler.tile_defines() if may_share else {}
        tile = choose_tile(sampling, source, dest, self.tuning, bool(sharing))
        defines = self._defines(SamplePass.DIRECT, tile) | dict(sharing if tile.rows > 1 else {})
        shader = Shader.variant(sampling.sampler.path, *snippets, **defines)
        # In a relay, each group starts by repeating the last tiles of the one before.
        tiles_a_group = self.group_size - (tile.stack if defines["RELAY"] else 0)
        tiles = tile.count_in_plane(sampling.result)
        for planes, read, written in parts:
            parameters = self._parameters(planes.start * tiles, len(planes) * tiles, read, written)
            groups = ceil_div(len(planes) * tiles, tiles_a_group)
            work = sampling.reads * len(planes) // sampling.source.planes
            bindings = read, written, *self.values, *fused
            # Counted as plain groups, a thumbnail would seem worth a submit of its own.
            self.builder.launch(shader, parameters, groups, bindings, work, least_group_work=1)

    def _plan_in_pages(self) -> None:
        if not all(operand.is_plain for operand in self.operands):
            raise DeclinedError
        builder, limits, sampling = self.builder, self.limits, self.sampling
        taps, itemsize = sampling.taps, sampling.dtype.itemsize
        team = self.group_size if taps > self.tuning.most_solo_taps else 1
        page_bytes, most_taps = limits.max_binding_bytes, team * _MOST_TAPS_AN_INVOCATION
        if taps > most_taps:
            page_bytes = min(page_bytes, most_taps * sampling.source.channels * itemsize)
        page_bytes = round_down(page_bytes, max(limits.offset_alignment, VECTOR_BYTES))
        # A team goes through only those taps that are on the page.
        reads = taps if team == 1 else min(taps, page_bytes // itemsize)

        room = min(binding_capacity(limits), self.tuning.largest_temporary_bytes) // _SUM_BYTES
        whole = (range(self.dest.view.size),)
        parts = [part for (part,) in split(whole, lambda x: [Footprint(len(x[0]), room, (1,))])]
        sums_bytes = max(map(len, parts)) * _SUM_BYTES
        sums = bind(builder.temporary(sums_bytes), 0, sums_bytes, limits)
        accumulate, finish = (
            Shader.variant(sampling.sampler.path, TEAM=team, **self._defines(each, SampleTile()))
            for each in (SamplePass.ACCUMULATE, SamplePass.FINISH)
        )
        for part in parts:
            first, count = part.start, len(part)
            written = bind(self.dest.number, first * itemsize, part.stop * itemsize, limits)
            for index, start in enumerate(pages_read(sampling, part, page_bytes)):
                stop = min(start + page_bytes, self.source.view.nbytes)
                page = bind(self.source.number, start, stop, limits)
                parameters = self._parameters(first, count, page, written)
                parameters["is_first_page"] = int(index == 0)
                groups, bindings = (
                    ceil_div(count * team, self.group_size),
                    (page, sums, *self.values),
                )
                builder.launch(accumulate, parameters, groups, bindings, count * reads)
            parameters = self._parameters(first, count, sums, written)
            groups = ceil_div(count, self.group_size)
            builder.launch(finish, parameters, groups, (sums, written, *self.inputs))

    def _has_close_pixels(self, view: View) -> bool:
        """Whether going along a row uses a good part of the memory that it touches."""
        channels, sector = view.shape[CHANNEL], self.builder.tuning.gpu.sector_bytes
        if channels > views.FEW_CHANNELS and not views.is_interleaved(view):
            return False
        return channels * view.itemsize >= sector or abs(view.strides[PIXEL]) <= sector

    def _can_store(self) -> bool:
        """Whether stores fill their words, which otherwise takes atomics."""
        view = self.dest.view
        if not self._has_close_pixels(view):
            return False
        if views.has_runs(view):
            return True
        sizes = view.shape[CHANNEL] * view.itemsize, views.pixel_alignment(view)
        return views.is_interleaved(view) and not any(size % WORD_BYTES for size in sizes)

    def _load_pays(self) -> bool:
        """An expression that runs for every tap, against a pass that runs it once and stores it."""
        if not (cost := self.source.cost):
            return True
        sampling, gpu = self.sampling, self.builder.tuning.gpu
        separate = cost + 2 * sampling.dtype.itemsize * gpu.instructions_per_byte
        is_short = cost * sampling.taps <= self.tuning.most_window_cost
        return is_short and cost * sampling.reads <= separate * self.source.view.size

    def _fuse(self) -> tuple[tuple[Snippet, ...], tuple[Binding, ...]]:
        """The expressions' values may vary from channel to channel."""
        axes = {operand.axis for operand in self.operands} - {None}
        if axes - {self.sampling.source.layout.find("C")}:
            raise DeclinedError
        self.knows_pictures |= bool(axes)
        load, store = self.source.expr, self.dest.expr
        self.defines.update(FUSED_LOAD=load is not None, FUSED_STORE=store is not None)
        return fuse(self.builder, 2 + len(self.values), fused_load=load, fused_store=store)

    def _bind_constant(self, constant: Operand) -> Binding:
        view, layout = constant.view, self.sampling.source.layout
        strides = {layout[axis]: view.strides[axis] for axis in view.varying_axes}
        binding = self._whole(constant)
        self.constant = view.offset - binding.offset
        self.knows_pictures |= bool(strides)
        self.defines["CONSTANT_BINDING"] = 2 + len(self.inputs)
        self.defines["CONSTANT_STRIDES"] = f"ivec2({strides.get('N', 0)}, {strides.get('C', 0)})"
        return binding

    def _whole(self, operand: Operand) -> Binding:
        binding = bind(operand.number, *operand.view.extent, self.limits)
        if operand.expr or not fits(binding, self.limits):
            raise DeclinedError
        return binding

    def _defines(self, which: SamplePass, tile: SampleTile) -> dict[str, int | str]:
        sampling = self.sampling
        return {
            "PASS": which,
            "PLANAR_CHANNELS": sampling.source.planar_channels if self.knows_pictures else 1,
            **self.defines,
            **variants.tile_defines(tile),
            **variants.load_defines(self.source.view, tile, is_regular(sampling, self.tuning)),
            **variants.store_defines(self.dest.view, tile, sampling.border),
        }

    def _parameters(
        self, first: int, count: int, read: Binding, written: Binding
    ) -> dict[str, Parameter]:
        sampling, source, dest = self.sampling, self.source.view, self.dest.view
        return {
            **sampling.sampler.parameters,
            **(sampling.rescaling._asdict() if sampling.rescaling else _UNSCALED),
            "taps": sampling.sampler.taps[::-1],
            "source_size": (sampling.source.width, sampling.source.height),
            "output_size": (sampling.result.width, sampling.result.height),
            "source_strides": self._strides(source),
            "dest_strides": self._strides(dest),
            "source_origin": views.origin(source) - read.offset,
            "dest_origin": views.origin(dest) - written.offset,
            "constant": self.constant,
            "first": first,
            "count": count,
        }

    def _strides(self, view: View) -> tuple[int, int, int]:
        """Between pictures, rows and channels. A shader may take each plane for a picture."""
        strides = view.strides
        if view.shape[PLANE] == 1:
            return strides[PICTURE], strides[ROW], strides[CHANNEL]
        return strides[PICTURE if self.knows_pictures else PLANE], strides[ROW], strides[PLANE]
