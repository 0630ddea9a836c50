"""pyclesperanto, on OpenCL or CUDA. Its arrays have at most three axes, named z, y and x.

Its `clahe` is another algorithm, which counts a whole tile around every pixel. On a large image
that would hold the GPU for hours, so it is left out.
"""

from typing import Any

import numpy as np
import pyclesperanto as cle
from numpy.typing import NDArray

from gcbackend.cli.bench.cases import Case
from gcbackend.cli.bench.contender import Contender, Function, refuse_wide_median

_FILTERS = {
    "box": "mean_filter",
    "dilate": "maximum_filter",
    "erode": "minimum_filter",
    "median": "median",
}


class Clesperanto(Contender):
    def __init__(self) -> None:
        self.description = f"{cle.__version__} on {cle.get_device().name}"
        self._token = cle.push(np.zeros(1, np.uint8))

    def upload(self, array: NDArray[Any]) -> Any:
        return cle.push(array)

    def function(self, case: Case) -> Function | None:
        if len(case.shape) > 3 or case.dtype == "float16" or case.margins:
            return None
        if case.op in _FILTERS:
            refuse_wide_median(case)
            return _filter(case, getattr(cle, _FILTERS[case.op]), "radius", case.size // 2)
        if case.op == "gaussian" and case.sigma:
            return _filter(case, cle.gaussian_blur, "sigma", case.sigma)
        if case.op == "label":
            return lambda x: cle.connected_component_labeling(x, connectivity="sphere")
        return None

    def wait(self, result: Any) -> None:
        """It has no call that only waits, but its queue is in order and a download blocks."""
        cle.pull(self._token)


def _filter(case: Case, function: Function, option: str, value: float) -> Function:
    """Some filters would give float32, so each is handed a result of the input's dtype."""
    axes = (len(case.shape) - k in case.filtered_axes for k in (1, 2, 3))
    options = {f"{option}_{name}": value * flag for name, flag in zip("xyz", axes, strict=True)}
    return lambda x: function(x, cle.create_like(x, dtype=x.dtype), **options)
