"""Medians under a small window, by a selection network: network.comp."""

import numpy as np

from gcbackend.core.numbers import Array
from gcbackend.core.plan import WORD_BYTES, Variant
from gcbackend.core.tuning.median import MedianTuning
from gcbackend.schedules.builder import INSTRUCTIONS_A_READ, largest_group
from gcbackend.schedules.median.bands import Band
from gcbackend.schedules.median.selection import median_network


class Networks:
    def __init__(self, footprint: Array, itemsize: int, tuning: MedianTuning) -> None:
        self.sides = depth, height, _ = footprint.shape
        self._cells = tuple(map(tuple, np.argwhere(footprint).tolist()))
        # The windows in a word. Bytes go in pairs, so that there are two of those as well.
        self._lanes = 1 if itemsize == WORD_BYTES else 2
        self._places, slices, rows = [(0, 0)], 1, 1
        # The block doubles along the axis where its windows overlap most, while they do.
        while slices * rows * self._lanes < tuning.network_results(len(self._cells)):
            if depth > slices and depth * rows > height * slices:
                self._places += [(z + slices, y) for z, y in self._places]
                slices *= 2
            elif height > rows:
                self._places += [(z, y + rows) for z, y in self._places]
                rows *= 2
            else:
                break
        self.block = slices, rows, WORD_BYTES // itemsize

    def plan(self, band: Band) -> None:
        builder, lanes = band.builder, range(self._lanes)
        # Windows that follow one another share the most. Those of two channels share nothing.
        if band.channels == 1 < self.sides[-1]:
            places = tuple((*place, lane) for place in self._places for lane in lanes)
        else:
            places = tuple((*place, lane) for lane in lanes for place in self._places)
        cells = tuple((z, y, x * band.channels) for z, y, x in self._cells)
        network = median_network(cells, places)
        threads = largest_group(builder.tuning.median.network_group_size, builder.limits)
        shader = Variant.of(
            "median/network.comp",
            network,
            THREADS=threads,
            SLICES=self.block[0],
            ROWS=self.block[1],
            BY_SUMS=builder.tuning.median.exchanges_by_sums,
            **band.defines,
        )
        work = network.text.count("CELL") + network.text.count("\n") // INSTRUCTIONS_A_READ
        band.launch(shader, self.block, threads, work)
