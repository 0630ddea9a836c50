"""What follows from a tile's shape."""

from gcbackend.core.integers import ceil_div, round_up
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.tuning.matmul import Tile
from gcbackend.schedules.builder import INSTRUCTIONS_A_READ
from gcbackend.schedules.matmul.product import Product

# The float32 elements of a vector.
QUAD = 4
# The side of a cooperative matrix, and the invocations that hold one.
_MATRIX_SIDE, _SUBGROUP_SIZE = 16, 32
# Of the innermost loops. llvmpipe ends an invocation's loops after 65,535 turns and exits in all.
_MOST_TURNS = 28_000


class Tiling(Tile):
    @property
    def path(self) -> str:
        return "matmul/cooperative.comp" if self.is_cooperative else "matmul/blocks.comp"

    @property
    def cell(self) -> int:
        """The taps in a vector of shared memory, where only cooperative matrices keep float16."""
        return 2 * QUAD if self.is_cooperative else QUAD

    @property
    def group_size(self) -> int:
        members = self.rows // self.block_rows * (self.columns // self.block_columns) * self.teams
        return members * (_SUBGROUP_SIZE if self.is_cooperative else 1)

    @property
    def round_rows(self) -> int:
        """As many as need no more shared memory than the steps do."""
        rows, fewest = self.rows, _MATRIX_SIDE if self.is_cooperative else 1
        while rows > fewest and self._sums_vectors(rows) > self._step_vectors:
            rows //= 2
        return rows

    @property
    def shared_bytes(self) -> int:
        return max(self._step_vectors, self._sums_vectors(self.round_rows)) * VECTOR_BYTES

    @property
    def defines(self) -> dict[str, int]:
        return {
            "ROWS": self.rows,
            "COLUMNS": self.columns,
            "DEPTH": self.depth,
            "BLOCK_ROWS": self.block_rows,
            "BLOCK_COLUMNS": self.block_columns,
            "TEAMS": self.teams,
            "GROUP_SIZE": self.group_size,
            "ROUND_ROWS": self.round_rows,
            "SHARED_VECTORS": self.shared_bytes // VECTOR_BYTES,
        }

    def groups(self, product: Product) -> int:
        down, across = ceil_div(product.rows, self.rows), ceil_div(product.columns, self.columns)
        return product.batches * down * across

    def reads(self, depth: int) -> int:
        """A workgroup's work, as a launch counts it."""
        tap = self.rows + self.columns + self.rows * self.columns // INSTRUCTIONS_A_READ
        return tap * round_up(depth, self.depth)

    @property
    def _step_vectors(self) -> int:
        lines = self.rows + self.columns
        return lines * self.depth // self.cell + (lines if self.is_cooperative else lines // QUAD)

    def _sums_vectors(self, rows: int) -> int:
        return self.teams * rows * (self.columns // QUAD + 1)


def most_depth(tiling: Tiling | None) -> int:
    """The taps that one launch may sum, were none of its loops unrolled."""
    if tiling is None:
        return _MOST_TURNS // (QUAD * (QUAD + 1)) * QUAD
    if tiling.is_cooperative:
        return _MOST_TURNS * tiling.depth
    cells = tiling.depth // QUAD
    loads = sum(ceil_div(lines * cells, tiling.group_size) for lines in tiling[:2])
    products = cells // tiling.teams * (tiling.block_rows + 1) * tiling.block_columns // QUAD
    return _MOST_TURNS // (products + loads * (QUAD + 2)) * tiling.depth
