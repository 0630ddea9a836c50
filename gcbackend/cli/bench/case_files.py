"""Reads cases from JSON, and says what is wrong with one."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gcbackend.cli.bench.cases import SUITES, Case
from gcbackend.cli.bench.operations import OPERATIONS
from gcbackend.core.arguments import as_axis, as_choice, as_integer, as_integers
from gcbackend.core.info import as_dtype

BUILT_IN = {suite: Path(__file__).with_name(f"{suite}.json") for suite in SUITES}

_COMMON_KEYS = ("op", "name", "shape", "dtype")
_FLAGS = ("wait", "flat", "batched", "pinned", "volume", "cold", "cuda")
_OPTIONAL_KEYS = ("interpolation", "stride", "margins", "sigma", *_FLAGS)
# These are written only where they are set.
_RARE_KEYS = ("cuda", "margins", "sigma", "volume")


def read_cases(path: Path) -> list[Case]:
    try:
        entries = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if not isinstance(entries, list) or not entries:
        raise ValueError(f"{path} must hold a list of one or more cases")
    cases = []
    for number, entry in enumerate(entries, 1):
        try:
            cases.append(parse_case(entry, path.stem))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: case {number}: {error}") from None
    return cases


def parse_case(entry: Any, suite: str) -> Case:
    if not isinstance(entry, Mapping):
        raise TypeError(f"a case must be an object, got {entry!r}")
    op = as_choice(entry.get("op"), OPERATIONS, "op")
    keys = _COMMON_KEYS + OPERATIONS[op].keys
    for key in entry:
        as_choice(key, keys, f"a key of a {op} case")
    if missing := [key for key in keys if key not in entry and key not in _OPTIONAL_KEYS]:
        raise ValueError(f"a {op} case needs {', '.join(map(repr, missing))}")
    rank = len(_lengths(entry["shape"], "shape"))
    values = {key: _parse_value(key, value, rank) for key, value in entry.items()}
    case = Case(suite, **{"stride": values.get("size", 0), **values})
    OPERATIONS[op].validate(case)
    if (case.margins or case.given_as) and not 2 <= rank <= 4:
        raise ValueError(f"the shape must be an image's, got {entry['shape']}")
    return case


def entry_of(case: Case) -> dict[str, Any]:
    """The case as a cases file holds it."""
    keys = _COMMON_KEYS + OPERATIONS[case.op].keys
    return {key: getattr(case, key) for key in keys if key not in _RARE_KEYS or getattr(case, key)}


def _parse_value(key: str, value: Any, rank: int) -> Any:
    match key:
        case "shape" | "output":
            return _lengths(value, key)
        case "sizes":
            return _lengths(value, key, least=0)
        case "count" | "size" | "stride" | "pitch":
            return _lengths(as_integer(value, key), key)[0]
        case "axis":
            return as_axis(value, rank)
        case "axes":
            return tuple(as_axis(axis, rank) for axis in as_integers(value, key))
        case "dtype" | "to":
            return as_dtype(str(value)).name
        case "sigma":
            if type(value) not in (int, float) or not 0 < value < math.inf:
                raise ValueError(f"sigma must be a number above 0, got {value!r}")
            return value
        case _ if key in _FLAGS:
            if not isinstance(value, bool):
                raise TypeError(f"{key} must be true or false, got {value!r}")
            return value
        case "given_as":
            return as_choice(value, ("number", "array"), key)
        case "source":
            return as_choice(value, ("nv12", "yuyv", "rgb"), key)
        case "margins":
            if np.shape(value) != (2, 2):
                raise ValueError(f"margins must be [[top, bottom], [left, right]], got {value!r}")
            return tuple(_lengths(pair, key, least=0) for pair in value)
        case "matrix":
            return tuple(tuple(map(float, row)) for row in value)
    return str(value)


def _lengths(value: Any, name: str, least: int = 1) -> tuple[int, ...]:
    lengths = as_integers(value, name)
    if not lengths or min(lengths) < least:
        raise ValueError(f"{name} must be {least} or more, got {value!r}")
    return lengths
