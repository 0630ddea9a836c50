"""SciPy's labels, for any layout."""

import numpy as np
from scipy import ndimage


def scipy_labels(x, connectivity, layout):
    """The labels and the counts."""
    outer = [axis for axis, letter in enumerate(layout) if letter in "NC"]
    labels, counts = np.zeros(x.shape, np.int32), np.zeros([x.shape[n] for n in outer], np.int32)
    images, results = (np.moveaxis(each, outer, range(len(outer))) for each in (x != 0, labels))
    structure = ndimage.generate_binary_structure(x.ndim - len(outer), connectivity)
    for index in np.ndindex(counts.shape):
        results[index], counts[index] = ndimage.label(images[index], structure)
    return labels, counts
