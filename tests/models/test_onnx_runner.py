"""ONNX's own backend tests: every case of the operators that we list, and its light models."""

import re
import unittest
import warnings
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from onnx.backend.test import BackendTest
from onnx.backend.test.loader import load_model_tests

import gcbackend as gcb
from gcbackend.onnx import Backend
from gcbackend.onnx.operators import OPERATORS

MANUAL = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text("utf-8")
# What a failure says, for each row of the manual's table, in order.
REASONS = [
    "unsupported element type|is not a tensor",
    "TypeError.* (float64|bfloat16)",
    "training mode",
    "unsupported operators: Attention",
    "ScatterND node .* reduction must be",
    "attention_4d_causal_fp16.*AssertionError.* Mismatched elements: 1 /",
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True.*AssertionError",
]
ON_EACH_API = """
    averagepool_2d_dilations basic_conv_with_padding batchnorm_example convtranspose_pads
    gather_elements_negative_indices gemm_all_attributes layer_normalization_3d_axis1_epsilon lrn
    maxpool_2d_ceil reflect_pad resize_downsample_scales_linear div_int8 slice_neg_steps top_k
    scatternd
"""
LIGHT = """
    bvlc_alexnet densenet121 inception_v1 inception_v2 resnet50 shufflenet squeezenet vgg19 zfnet512
"""


@cache
def runner():
    with warnings.catch_warnings(action="ignore"):
        return BackendTest(Backend).tests


def run(name):
    getattr(runner()(method := f"{name}_cpu"), method)()


def listed_cases():
    """An expanded case tests the definition of an operator in terms of others."""
    runner()
    return [
        case.name
        for case in load_model_tests(kind="node")
        if "_expanded" not in case.name
        and all(node.op_type in OPERATORS for node in case.model.graph.node)
    ]


def failures(names):
    found = {}
    for name in names:
        try:
            run(name)
        except (ValueError, TypeError, AssertionError, unittest.SkipTest) as error:
            found[name] = " ".join(f"{name}: {type(error).__name__}: {error}".split())
    return found


def test_the_manual_lists_the_operators():
    listed = re.search(r"<!-- operators -->\n(.*?)\n\n", MANUAL, re.DOTALL)[1]
    assert re.findall(r"\w+", listed) == sorted(OPERATORS, key=str.lower)


def test_the_manual_counts_the_cases_that_pass_and_explains_the_others():
    names = listed_cases()
    with gcb.device("reference"):
        failed = failures(names)
    reasons = Counter(
        next((reason for reason in REASONS if re.search(reason, text)), text)
        for text in failed.values()
    )
    counts = map(int, re.findall(r"^\| (\d+) \|", MANUAL, re.MULTILINE))
    assert dict(reasons) == dict(zip(REASONS, counts, strict=True))
    assert f"{len(names) - len(failed)} of the {len(names)} cases" in " ".join(MANUAL.split())


@pytest.mark.parametrize("name", ON_EACH_API.split())
def test_a_sample_of_the_cases_in_shaders(gpu, name):
    run(f"test_{name}")


@pytest.mark.parametrize("name", LIGHT.split())
def test_a_light_model(name, tmp_path, monkeypatch):
    """On the reference device, since a software driver would take minutes."""
    monkeypatch.setenv("ONNX_MODELS", str(tmp_path))
    with gcb.device("reference"):
        run(f"test_{name}")
