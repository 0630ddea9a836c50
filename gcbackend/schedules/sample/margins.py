"""The margin around a sampler's result, which further workgroups fill. See `margins.glsl`."""

from typing import NamedTuple

from gcbackend.core.integers import ceil_div, divisor
from gcbackend.expr.operand import Widths
from gcbackend.schedules.builder import DeclinedError, table_bytes
from gcbackend.schedules.images import Image
from gcbackend.schedules.sample.tiles import SampleTile


class MarginRuns(NamedTuple):
    """The runs that hold some of the margin, among those into which the whole rows are cut."""

    left: int
    top: int
    outer_width: int
    # In a row above or below the result, and in all of those.
    band_row: int
    bands: int
    # In a row beside the result, and those of them on its left.
    side_row: int
    left_side: int
    in_plane: int
    cells_a_pixel: int

    @staticmethod
    def of(widths: Widths, result: Image, tile: SampleTile) -> "MarginRuns":
        axis, run = result.height_axis, tile.run
        if any(map(any, widths[:axis] + widths[axis + 2 :])):
            raise DeclinedError
        (top, bottom), (left, right) = widths[axis : axis + 2]
        outer_width = left + result.width + right
        band_row, left_side = ceil_div(outer_width, run), ceil_div(left, run)
        side_row = left_side + (band_row - (left + result.width) // run if right else 0)
        bands = (top + bottom) * band_row
        in_plane, cells = bands + result.height * side_row, result.channels // tile.lanes
        return MarginRuns(
            left, top, outer_width, band_row, bands, side_row, left_side, in_plane, cells
        )

    def invocations(self, planes: range) -> int:
        return len(planes) * self.in_plane * self.cells_a_pixel

    def table(self, planes: range) -> bytes:
        """The first entries of the shader's `table`."""
        return table_bytes(
            [
                (self.invocations(planes), planes.start, self.left, self.top),
                (self.in_plane, *divisor(self.in_plane), self.outer_width),
                (self.band_row, *divisor(self.band_row), self.bands),
                (self.side_row, *divisor(self.side_row or 1), self.left_side),
            ]
        )
