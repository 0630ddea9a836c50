"""Every op of the benchmark, small enough to be checked whole."""

GREY = {"shape": [45, 67], "dtype": "uint8"}
FLOATS = {"shape": [45, 67], "dtype": "float32"}
FRAMES = {"shape": [2, 24, 36, 3], "dtype": "uint8"}
FEATURES = {"shape": [2, 14, 15, 8], "dtype": "float16"}
ROTATION = [[0.96, 0.28, -4], [-0.28, 0.96, 9]]
TILT = [[1.1, 0.1, -2], [0.02, 1.2, -1], [4e-4, 2e-3, 1]]

PICTURE = {"shape": [45, 67, 3], "dtype": "uint8"}
MARGINS = [[3, 1], [5, 2]]

CHANGING = [
    {"op": "faces", "name": "picture", **PICTURE, "count": 3, "output": [12, 14]},
    {"op": "crops", "name": "picture", **PICTURE, "count": 3, "output": [12, 14]},
    {"op": "box", "name": "crop", **GREY, "size": 3, "margins": MARGINS},
    {"op": "resize", "name": "crop", **PICTURE, "output": [30, 40], "margins": MARGINS},
    {"op": "threshold", "name": "number", **GREY, "count": 12, "given_as": "number"},
    {"op": "threshold", "name": "array", **GREY, "count": 12, "given_as": "array"},
    {"op": "gain", "name": "number", **FLOATS, "count": 12, "given_as": "number"},
    {"op": "gain", "name": "array", **FLOATS, "count": 12, "given_as": "array"},
]
ARRAYS = [
    {"op": "sum", "name": "all", **FLOATS, "axes": [0, 1]},
    {"op": "sum", "name": "channels", **FRAMES, "axes": [0, 1, 2]},
    {"op": "mean", "name": "features", **FEATURES, "axes": [3, 1]},
    {"op": "mean", "name": "grey", **GREY, "axes": [0]},
    {"op": "max", "name": "all", **GREY, "axes": [0, 1]},
    {"op": "max", "name": "pixels", **FRAMES, "axes": [-1]},
    {"op": "argmax", "name": "features", **FEATURES, "axis": 1},
    {"op": "cumulative_sum", "name": "floats", **FLOATS, "axis": 1},
    {"op": "cumulative_sum", "name": "grey", **GREY, "axis": 0},
    {"op": "histogram", "name": "noise", **GREY},
    {"op": "histogram", "name": "flat", **GREY, "flat": True},
    {"op": "top_k", "name": "floats", **FLOATS, "axis": 1, "count": 5},
    {"op": "top_k", "name": "ties", **GREY, "axis": 0, "count": 9},
    {"op": "argsort", "name": "ties", **GREY, "axis": 1},
    {"op": "blend", "name": "frames", **FRAMES},
    {"op": "blend", "name": "floats", **PICTURE, "dtype": "float32"},
    {"op": "grey", "name": "frames", **FRAMES},
]
CUT_OUTS = {**PICTURE, "count": 3, "output": [12, 14]}
NV12 = {"shape": [36, 40], "dtype": "uint8", "source": "nv12"}
YUYV = {"shape": [40, 24, 2], "dtype": "uint8", "source": "yuyv"}
LETTERBOXES = [
    {"op": "letterbox", "name": "wide", **NV12, "pitch": 64, "output": [16, 16], "pinned": True},
    {"op": "letterbox", "name": "tall", **YUYV, "pitch": 50, "output": [18, 18]},
]
CAMERA = [
    {"op": "convert_color", "name": "nv12", **NV12, "shape": [2, 36, 40]},
    {"op": "convert_color", "name": "rgb", **FRAMES, "source": "rgb"},
    {"op": "antialias", "name": "wide", **FRAMES, "output": [9, 13], "interpolation": "cubic"},
    {"op": "antialias", "name": "squat", **PICTURE, "output": [9, 60]},
    {"op": "remap", "name": "frames", **FRAMES},
    {"op": "nms", "name": "boxes", "shape": [90, 4], "dtype": "float32", "count": 40},
    {"op": "crop_resize", "name": "picture", **CUT_OUTS},
    {"op": "faces", "name": "batched", **CUT_OUTS, "batched": True, "pinned": True},
    {"op": "crops", "name": "batched", **CUT_OUTS, "batched": True},
    {"op": "upload", "name": "pinned", **FRAMES, "pinned": True},
    {"op": "download", "name": "pinned", **FLOATS, "pinned": True},
    {"op": "classify", "name": "pictures", **CUT_OUTS, "size": 16},
    {"op": "detect", "name": "classes", "shape": [1, 7, 500], "dtype": "float32", "count": 20},
    {"op": "detect_and_crop", "name": "picture", **CUT_OUTS},
    *LETTERBOXES,
]
VOLUME = {"shape": [5, 9, 11], "dtype": "uint16", "volume": True}
WINDOWS = [
    {"op": "gaussian", "name": "sigma", **GREY, "size": 13, "sigma": 2},
    {"op": "gaussian", "name": "volume", **VOLUME, "size": 7, "sigma": 1},
    {"op": "median", "name": "volume", **VOLUME, "size": 3},
]
VISION = [
    *({"op": op, "name": "grey", **GREY} for op in ("equalize", "clahe", "canny", "label")),
    {"op": "bilateral", "name": "grey", **GREY, "size": 5, "sigma": 3},
]
NETWORK = {"shape": [1, 3, 35, 35], "dtype": "float32", "model": "squeezenet1_1"}
LAYERS = [
    {"op": "matmul", "name": "floats", **FLOATS, "count": 9},
    {"op": "conv2d", "name": "NHWC", **FEATURES, "layout": "NHWC", "count": 5, "size": 3},
    {"op": "depthwise", "name": "NCHW", **FEATURES, "layout": "NCHW", "size": 3, "stride": 1},
    {"op": "network", "name": "small", **NETWORK},
]
SMALL_CASES = [
    {"op": "permute", "name": "floats", **FLOATS, "axes": [1, 0]},
    {"op": "permute", "name": "frames", **FRAMES, "axes": [0, 3, 1, 2]},
    {"op": "gather", "name": "rows", **FLOATS, "axis": 0, "count": 20},
    {"op": "concat", "name": "features", **FEATURES, "axis": 2, "sizes": [4, 0, 11]},
    {"op": "split", "name": "grey", **GREY, "axis": -1, "sizes": [33, 1, 33]},
    {"op": "box", "name": "grey", **GREY, "size": 3},
    {"op": "box", "name": "floats", **FLOATS, "size": 15},
    {"op": "gaussian", "name": "frames", **FRAMES, "size": 5},
    {"op": "dilate", "name": "grey", **GREY, "size": 3},
    {"op": "erode", "name": "grey", **GREY, "size": 15},
    {"op": "median", "name": "grey", **GREY, "size": 3},
    {"op": "sharpen", "name": "grey", **GREY},
    {"op": "sharpen", "name": "floats", **FLOATS},
    {"op": "resize", "name": "linear", **FRAMES, "output": [16, 24]},
    {"op": "resize", "name": "area", **FRAMES, "output": [8, 12], "interpolation": "area"},
    {"op": "resize", "name": "nearest", **FLOATS, "output": [90, 134], "interpolation": "nearest"},
    {"op": "warp_affine", "name": "frames", **FRAMES, "matrix": ROTATION},
    {"op": "warp_perspective", "name": "floats", **FLOATS, "matrix": TILT},
    {"op": "integral", "name": "grey", **GREY},
    {"op": "max_pool", "name": "features", **FEATURES, "size": 3, "stride": 2},
    {"op": "avg_pool", "name": "floats", **FLOATS, "size": 2},
    {"op": "softmax", "name": "features", **FEATURES, "axis": 1},
    {"op": "relu", "name": "floats", **FLOATS},
    {"op": "gelu", "name": "features", **FEATURES},
    {"op": "cast", "name": "grey", **GREY, "to": "float32"},
    {"op": "preprocess", "name": "frames", **FRAMES},
    {"op": "call", "name": "floats", **FLOATS, "axes": [1, 0], "wait": True},
    {"op": "mixed", "name": "floats", **FLOATS, "count": 20, "wait": True},
    {"op": "pointwise", "name": "floats", **FLOATS, "count": 8},
    {"op": "frame", "name": "frames", **FRAMES, "output": [9, 13]},
    {"op": "upload", "name": "frames", **FRAMES},
    {"op": "download", "name": "floats", **FLOATS},
    {"op": "startup", "name": "floats", **FLOATS},
    {"op": "round_trip", "name": "frames", **FRAMES, "count": 5},
    *CHANGING,
    *ARRAYS,
    *CAMERA,
    *WINDOWS,
    *VISION,
    *LAYERS,
    {"op": "load", "name": "small", **NETWORK, "cold": True},
]
