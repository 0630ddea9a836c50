"""The facts that `gcbackend tune` found, in a file for each driver. A bad file is ignored."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gcbackend.compiler import cache
from gcbackend.core.tuning import Gpu
from gcbackend.core.tuning.choices import CHOICES, is_plausible, tunable_facts
from gcbackend.runtime.device import Adapter

_MOST_BYTES = 1 << 14


def path_for(adapter: Adapter) -> Path:
    """Raises RuntimeError for a user with no home."""
    folder = os.environ.get("GCBACKEND_TUNING_DIR") or cache.root() / "tuning"
    return Path(folder, f"{adapter.kind}-{cache.key_of(adapter._driver.identity)[:16]}.json")


def load(adapter: Adapter, row: Gpu) -> Gpu | None:
    """The row with the saved facts in place of its own. A file has no say in the watchdog."""
    with suppress(OSError, RuntimeError, ValueError, TypeError, KeyError):
        with path_for(adapter).open("rb") as file:
            saved = json.loads(file.read(_MOST_BYTES))
        if saved["made_for"] == _made_for(adapter) and set(saved["facts"]) == set(CHOICES):
            gpu = replace(row, **saved["facts"])
            return gpu if is_plausible(gpu) else None
    return None


def save(adapter: Adapter, gpu: Gpu) -> Path:
    """Other processes see the old file or the new one, whole."""
    path = path_for(adapter)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent)
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            json.dump({"made_for": _made_for(adapter), "facts": tunable_facts(gpu)}, file, indent=2)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    return path


def package_version() -> str:
    # It is slow to import, and most processes have no file to check.
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):
        return metadata.version("gcbackend")
    return "unknown"


def _made_for(adapter: Adapter) -> dict[str, str]:
    return {"api": adapter.kind, "driver": adapter._driver.identity, "gcbackend": package_version()}
