"""A pytest plugin that keeps a few tests of each file, and the same ones in every run."""

import zlib
from itertools import groupby

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--per-file", type=int, help="how many tests to keep of each file, or else all"
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    kept = set()
    for _, tests in groupby(items, lambda item: item.path):
        shuffled = sorted(tests, key=lambda item: zlib.crc32(item.nodeid.encode()))
        kept.update(shuffled[: config.option.per_file])
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
