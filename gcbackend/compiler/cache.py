"""A bounded store of bytes on disk. It only ever saves time: every failure is a miss."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

# Entries are spread over 16 folders by their key's first digit, so that trimming one is quick.
MAX_FOLDER_BYTES = 8 << 20
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 4096


def key_of(*parts: object) -> str:
    """The key for a result that depends on these strings, numbers and bytes, and nothing else."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def load(key: str) -> bytes | None:
    with suppress(OSError, RuntimeError):
        path = _folder(key) / key
        _require_our_own(path.parent, path)
        with path.open("rb") as file:
            checksum, data = file.read(_CHECKSUM_BYTES), file.read(MAX_FOLDER_BYTES)
        if checksum == _checksum(key, data):
            with suppress(OSError):
                os.utime(path)
            return data
    return None


def store(key: str, data: bytes) -> None:
    with suppress(OSError, RuntimeError):
        folder = _folder(key)
        for level in (folder.parent.parent, folder.parent, folder):
            level.mkdir(mode=0o700, parents=True, exist_ok=True)
        _require_our_own(folder.parent, folder)
        # Not mkstemp: on Windows it tries two billion names in a folder that it may not write to.
        temporary = folder / os.urandom(16).hex()
        try:
            with open(temporary, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.write(_checksum(key, data) + data)
            os.replace(temporary, folder / key)
        finally:
            temporary.unlink(missing_ok=True)
        _trim(folder)


def root() -> Path:
    """gcbackend's cache folder. Raises RuntimeError for a user with no home."""
    if chosen := os.environ.get("GCBACKEND_CACHE_DIR"):
        return Path(chosen)
    if base := os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"):
        return Path(base, "gcbackend")
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "gcbackend"


def _folder(key: str) -> Path:
    return root() / "compiled" / key[0]


def _require_our_own(*paths: Path) -> None:
    """In a shared place, another user could plant a shader, or a link to files for `_trim`."""
    if sys.platform != "win32" and any(path.lstat().st_uid != os.geteuid() for path in paths):
        raise PermissionError


def _checksum(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()


def _trim(folder: Path) -> None:
    """Remove the entries that were used longest ago, until the rest fit."""
    with os.scandir(folder) as entries:
        newest_first = sorted(entries, key=lambda entry: -entry.stat().st_mtime_ns)
    total = 0
    for entry in newest_first:
        total += max(entry.stat().st_size, _BLOCK_BYTES)
        if total > MAX_FOLDER_BYTES:
            # Another process may have removed it or, which stops this on Windows, be reading it.
            with suppress(OSError):
                os.unlink(entry.path)
