"""Plans for sampling.

Where whole planes fit a binding and windows are small, launches go straight from the source to
the result. Otherwise the result is made in parts: for each part, one launch for every page of the
source that it reads adds to sums in a temporary, and a last one turns the sums into elements.
"""

from collections.abc import Iterator, Sequence

from gcbackend.core.bindings import bind, binding_capacity, fits
from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.plan import VECTOR_BYTES, Binding, Parameter
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.expr.addressing import with_loads_at
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Load
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.sample import views
from gcbackend.schedules.sample.kernel import SampleKernel, SamplePass, kernel_for
from gcbackend.schedules.sample.margins import MarginRuns
from gcbackend.schedules.sample.pages import pages_read
from gcbackend.schedules.sample.patches import Patches, choose_patches
from gcbackend.schedules.sample.sampling import Sampling
from gcbackend.schedules.sample.tiles import SampleTile

# Some planes of the result, and the bindings of their source, their destination and the inputs.
_Part = tuple[range, list[Binding]]

_SUM_BYTES = 8
# This keeps an invocation's loops short enough for every driver.
_MOST_TAPS_AN_INVOCATION = 1 << 14
# The smallest workgroup of any tuning. A team's size decides how the float sums of its mean round.
_QUANTISED_TEAM = 64
_FUSED_PARAMETERS = "uint bits, uint position"
# Where a fused load reads, along each axis. See `schedule.glsl`.
_TAP_PLACES = {"W": "tap_place.x", "H": "tap_place.y", "N": "tap_place.z", "C": "position"}


class SamplePlanner:
    """`inputs` are the sampler's own. What crops share is left to a `SampleKernel`."""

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
        self.sampling, self.source, self.dest = sampling, source, dest
        self.images = views.as_images(source.view, sampling.source)
        self.defines = dict(sampling.sampler.defines)
        self.by_channel = sampling.sampler.pictures is not None
        if sampling.sampler.pictures is not None:
            self.defines["PICTURE_ITEMS"] = True
        # Where the constant starts in its binding, or else a word of 8-bit zero points.
        self.constant = sampling.zero % 256 * 0x01010101
        if not all(operand.is_plain for operand in inputs):
            raise DeclinedError
        self.inputs = inputs
        self.constants = [self._bind_constant(constant)] if constant else []
        self.is_fused = bool(source.expr or dest.expr or dest.margin)
        # The source's expression, as the shader evaluates it.
        self.load = source.expr
        self.kernel = self._find_kernel(self._admit_expressions() if self.is_fused else 0)

    def plan(self) -> None:
        if self.sampling.taps > self.tuning.most_solo_taps or not (parts := self._direct_parts()):
            self._plan_in_pages()
        elif patches := self._patches():
            self._plan_patches(parts, patches)
        elif self.kernel.is_coalesced:
            self._plan_direct(parts)
        else:
            raise DeclinedError

    def _find_kernel(self, cost: int) -> SampleKernel:
        sampling, sampler, tuning = self.sampling, self.sampling.sampler, self.tuning
        nbytes = self.dest.view.size * sampling.dtype.itemsize
        is_specialised = nbytes >= tuning.smallest_specialised_bytes
        if not is_specialised:
            self.defines.update(sampler.general_defines)
        # Wider windows would make an undefined border wider too.
        may_share = is_specialised and sampling.border is not Border.UNDEFINED
        shrinkage = sampling.source.width // sampling.result.width
        return kernel_for(
            self.builder.target,
            sampling.window,
            sampling.result,
            views.any_crop(self.images),
            self.dest.number,
            self.dest.view,
            self.dest.outer_view,
            tuple(self.defines.items()),
            tuple(sampler.tile_defines().items()) if may_share else (),
            self.by_channel,
            tuning.assumed_shrinkage if sampler.upright and sampler.inputs else shrinkage,
            cost,
        )

    def _direct_parts(self) -> list[_Part]:
        """Ranges of planes with their bindings. There are none if a single plane is too large."""
        room, whole = self.limits.max_binding_bytes, range(self.sampling.result.planes)
        read = bind(self.source.number, *self.source.view.extent, self.limits)
        bindings = [read, self.kernel.written, *self._bind_inputs(range(self.dest.view.size))]
        if max([binding.size for binding in bindings]) <= room:
            return [(whole, bindings)]
        # Cutting would end at single planes, of which there may be very many.
        if self._need(whole[:1]) > room:
            return []
        cuts = split((whole,), lambda cut: [Footprint(self._need(*cut), room, (1,))])
        parts = [planes for (planes,) in cuts]
        return list(map(self._part, parts)) if max(map(self._need, parts)) <= room else []

    def _part(self, planes: range) -> _Part:
        read = views.with_planes(self.images, self.sampling.planes_read(planes))
        written = views.with_planes(self.kernel.outer, planes)
        plane = self.dest.view.size // self.sampling.result.planes
        return planes, [
            bind(self.source.number, *read.extent, self.limits),
            bind(self.dest.number, *written.extent, self.limits),
            *self._bind_inputs(range(planes.start * plane, planes.stop * plane)),
        ]

    def _need(self, planes: range) -> int:
        return max(binding.size for binding in self._part(planes)[1])

    def _patches(self) -> Patches | None:
        if self.is_fused:
            return None
        return choose_patches(self.builder.target, self.sampling, self.kernel, self.images)

    def _plan_patches(self, parts: Sequence[_Part], patches: Patches) -> None:
        for planes, bound in parts:
            parameters = self._parameters(planes.start, len(planes), *bound) | patches.parameters
            work = self.sampling.reads * len(planes) // self.sampling.result.planes
            bindings = *bound, *self.constants
            self.builder.launch(patches.shader, parameters, patches.groups(planes), bindings, work)

    def _plan_direct(self, parts: Sequence[_Part]) -> None:
        sampling, kernel, values = self.sampling, self.kernel, self.constants
        shader, tiles, margin = kernel.shader, kernel.tiles_a_plane, self.dest.margin
        runs = margin and MarginRuns.of(margin.widths, sampling.result, kernel.tile)
        # A margin needs a table, which then holds the host's values too.
        table, further = bytearray(runs.table(parts[0][0])) if runs else None, list[Binding]()
        if self.is_fused:
            first_binding = 2 + len(self.inputs) + len(values) + bool(runs)
            exprs = {"fused_load": self.load, "fused_store": self.dest.expr}
            exprs["fused_margin"] = margin and margin.fill
            snippets, fused = fuse(self.builder, first_binding, _FUSED_PARAMETERS, table, **exprs)
            shader, further = shader._replace(snippets=snippets), list(fused)
        for planes, bound in parts:
            count, bindings = len(planes) * tiles, [*bound, *values]
            parameters = self._parameters(planes.start * tiles, count, *bound)
            groups = ceil_div(count, kernel.tiles_a_group)
            work = sampling.reads * len(planes) // sampling.result.planes
            if runs and table:
                # The parts' tables differ only in the margin's entries.
                head = runs.table(planes)
                bindings.append(self.builder.table(head + table[len(head) :]))
                if len(bindings) > self.limits.max_bindings or not fits(bindings[-1], self.limits):
                    raise DeclinedError
                filling = ceil_div(runs.invocations(planes), kernel.group_size)
                # Any launch may be all tiles, so each group counts as one of theirs.
                groups, work = groups + filling, work + work * filling // groups
            # Counted as plain groups, a thumbnail would seem worth a submit of its own.
            self.builder.launch(
                shader, parameters, groups, bindings + further, work, least_group_work=1
            )

    def _plan_in_pages(self) -> None:
        if not (self.source.is_plain and self.dest.is_plain):
            raise DeclinedError
        group_size = self.kernel.group_size
        builder, limits, sampling = self.builder, self.limits, self.sampling
        taps, itemsize = sampling.taps, sampling.dtype.itemsize
        shared = _QUANTISED_TEAM if sampling.window.rescaling else group_size
        team = shared if taps > self.tuning.most_solo_taps else 1
        page_bytes, most_taps = limits.max_binding_bytes, team * _MOST_TAPS_AN_INVOCATION
        if taps > most_taps:
            page_bytes = min(page_bytes, most_taps * sampling.source.channels * itemsize)
        page_bytes = round_down(page_bytes, max(limits.offset_alignment, VECTOR_BYTES))
        # A team goes through only those taps that are on the page.
        reads = taps if team == 1 else min(taps, page_bytes // itemsize)

        room = min(binding_capacity(limits), self.tuning.largest_temporary_bytes) // _SUM_BYTES

        def footprints(cut: Part) -> Iterator[Footprint]:
            yield Footprint(len(cut[0]), room, (1,))
            for binding in self._bind_inputs(*cut):
                yield Footprint(binding.size, limits.max_binding_bytes, (1,))

        parts = [part for (part,) in split((range(self.dest.view.size),), footprints)]
        sums_bytes = max(map(len, parts)) * _SUM_BYTES
        sums = bind(builder.temporary(sums_bytes), 0, sums_bytes, limits)
        accumulate, finish = (
            self.kernel.variant(each, SampleTile(), {"TEAM": team})
            for each in (SamplePass.ACCUMULATE, SamplePass.FINISH)
        )
        for part in parts:
            first, count, inputs = part.start, len(part), self._bind_inputs(part)
            written = bind(self.dest.number, first * itemsize, part.stop * itemsize, limits)
            for index, start in enumerate(pages_read(sampling, part, page_bytes)):
                stop = min(start + page_bytes, self.source.view.nbytes)
                page = bind(self.source.number, start, stop, limits)
                parameters = self._parameters(first, count, page, written, *inputs)
                parameters["is_first_page"] = int(index == 0)
                groups = ceil_div(count * team, group_size)
                bindings = page, sums, *inputs, *self.constants
                builder.launch(accumulate, parameters, groups, bindings, count * reads)
            parameters = self._parameters(first, count, sums, written, *inputs)
            groups = ceil_div(count, group_size)
            builder.launch(finish, parameters, groups, (sums, written, *inputs))

    def _admit_expressions(self) -> int:
        """Their cost for an element of the result. A store's values vary with the channel only."""
        source, dest, image = self.source, self.dest, self.sampling.source
        loads, stores = ([x for x in each.reads if isinstance(x, Load)] for each in (source, dest))

        def varies_with_pixel(load: Load) -> bool:
            return any(axis != image.channel_axis for axis in load.view.varying_axes)

        planes = [x for x in loads if x.view.shape != source.view.shape or varies_with_pixel(x)]
        cost = source.cost + len(planes) * self.tuning.plane_load_cost
        if any(map(varies_with_pixel, stores)) or not self._load_pays(cost, bool(planes)):
            raise DeclinedError
        self.by_channel |= any(load.view.varying_axes for load in loads + stores)
        self.defines.update(FUSED_LOAD=source.expr is not None, FUSED_STORE=dest.expr is not None)
        if source.expr and planes:
            places = [_TAP_PLACES[letter] for letter in image.layout]
            self.load = with_loads_at(source.expr, planes, source.view.shape, places)
            self.defines["LOADS_AT_TAPS"] = True
            if image.channels > 1 and not self.images.strides[views.CHANNEL]:
                self.defines["SOURCE_HAS_ONE_CHANNEL"] = True
        if dest.margin:
            self.defines["MARGIN_BINDING"] = 2 + len(self.inputs) + len(self.constants)
        return self.sampling.taps * cost + dest.cost

    def _load_pays(self, cost: int, has_planes: bool) -> bool:
        """An expression that runs for every tap, against a pass that runs it once and stores it."""
        sampling, gpu = self.sampling, self.builder.tuning.gpu
        if not cost or (has_planes and cost * sampling.taps <= self.tuning.most_converting_cost):
            return True
        separate = cost + 2 * sampling.dtype.itemsize * gpu.instructions_per_byte
        is_short = cost * sampling.taps <= self.tuning.most_window_cost
        return is_short and cost * sampling.reads <= separate * self.source.view.size

    def _bind_inputs(self, elements: range) -> list[Binding]:
        """The sampler's own: as much of them as these elements of the result read."""
        sampler, result = self.sampling.sampler, self.sampling.result
        extents = [operand.view.extent for operand in self.inputs]
        if sampler.pictures or sampler.has_pixel_items:
            pixels = result.height * result.width
            items = sampler.pictures or pixels
            elements_an_item = pixels * result.all_channels if sampler.pictures else result.channels
            # Every plane reads the same pixel items, so a range that crosses planes needs them all.
            lap, first = divmod(elements[0] // elements_an_item, items)
            last_lap, last = divmod(elements[-1] // elements_an_item, items)
            if lap == last_lap:
                item_bytes = self.inputs[0].view.nbytes // items
                extents[0] = first * item_bytes, (last + 1) * item_bytes
        pairs = zip(self.inputs, extents, strict=True)
        return [bind(operand.number, *extent, self.limits) for operand, extent in pairs]

    def _bind_constant(self, constant: Operand) -> Binding:
        view, layout = constant.view, self.sampling.source.layout
        strides = {layout[axis]: view.strides[axis] for axis in view.varying_axes}
        binding = bind(constant.number, *view.extent, self.limits)
        if constant.expr or not fits(binding, self.limits):
            raise DeclinedError
        self.constant = view.offset - binding.offset
        self.by_channel |= bool(strides)
        self.defines["CONSTANT_BINDING"] = 2 + len(self.inputs)
        self.defines["CONSTANT_STRIDES"] = f"ivec2({strides.get('N', 0)}, {strides.get('C', 0)})"
        return binding

    def _parameters(
        self, first: int, count: int, read: Binding, written: Binding, *inputs: Binding
    ) -> dict[str, Parameter]:
        sampling = self.sampling
        parameters: dict[str, Parameter] = {
            **self.kernel.parameters,
            **sampling.sampler.parameters,
            "source_size": (sampling.source.width, sampling.source.height),
            "source_origin": views.origin(self.images) - read.offset,
            "dest_origin": self.kernel.dest_origin - written.offset,
            "constant": self.constant,
            "first": first,
            "count": count,
        }
        if sampling.sampler.pictures or sampling.sampler.has_pixel_items:
            parameters["skipped_vectors"] = inputs[0].offset // VECTOR_BYTES
            parameters["blank"] = sampling.blank % 256
        return parameters
