"""What a large network takes of a device's memory."""

import numpy as np

import gcbackend as gcb
from gcbackend.cli.bench.architectures import layers_of
from gcbackend.cli.bench.onnx_graphs import onnx_model
from gcbackend.cli.compile.recording import recording_device
from gcbackend.core.tuning import DEFAULT
from gcbackend.onnx import load

MIB = 1 << 20


def test_resnet50_takes_its_weights_once_and_little_more():
    """The device runs nothing, but allocates as any other. Gaps in its blocks count too."""
    shape = 1, 3, 224, 224
    device = recording_device(gcb.device("reference").limits, DEFAULT)
    weights = sum(layer.weights.nbytes + layer.bias.nbytes for layer in layers_of("resnet50"))
    network = load(onnx_model("resnet50", shape), device=device)
    layers_of.cache_clear()
    assert weights <= device.stats().live_bytes < weights + MIB
    network(np.zeros(shape, np.float32))
    assert device._backend.pool._blocks.reserved_bytes < 160 * MIB
