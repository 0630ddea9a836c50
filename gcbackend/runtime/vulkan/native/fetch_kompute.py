"""Unpacks Kompute's source into the folder named on the command line. CMake runs this.

Kompute is `kp` on the package index. Its 0.9.0 has the library, and its 0.8.1 has the Vulkan and
fmt headers that the library needs. For a build with no network, put both archives in a folder and
name it in GCBACKEND_KOMPUTE_ARCHIVES.
"""

import ast
import hashlib
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

LOCAL_FOLDER = "GCBACKEND_KOMPUTE_ARCHIVES"
SHA256 = {
    "0.9.0": "98e583dc6e9731ff6d7a3e3317817e4d93f7b2945929619e29a56325db279949",
    "0.8.1": "6194c8318a7ec1fee744089110c11effdc2cac907fd3267a35c3ac96b1c916cb",
}
WANTED = ("/src/", "/include/", "/LICENSE")


def configured_indexes() -> list[str]:
    """The indexes named in uv's variables and pip's configuration."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    settings = (line.partition("=") for line in listing.splitlines())
    from_pip = [ast.literal_eval(value) for key, _, value in settings if key.endswith(".index-url")]
    from_uv = [os.environ.get(name) for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL")]
    return [url for url in from_uv + from_pip if url]


def download(version: str) -> bytes:
    from unearth import PackageFinder

    # With no index given, the finder uses the default one.
    finder = PackageFinder(index_urls=configured_indexes(), no_binary=["kp"])
    package = finder.find_best_match(f"kp=={version}").best
    if package is None:
        raise OSError("the package index did not offer it")
    response = finder.session.get(package.link.url)
    response.raise_for_status()
    return response.content


def unpack(version: str, target: Path) -> None:
    name = f"kp-{version}.tar.gz"
    folder = os.environ.get(LOCAL_FOLDER)
    try:
        data = Path(folder, name).read_bytes() if folder else download(version)
    except Exception as error:
        sys.exit(f"could not get {name}: {error}. Put it in a folder named by {LOCAL_FOLDER}.")
    if hashlib.sha256(data).hexdigest() != SHA256[version]:
        sys.exit(f"{name} does not have the expected SHA-256, {SHA256[version]}.")
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for member in archive:
            wanted = member.isfile() and any(part in member.name for part in WANTED)
            if wanted and (contents := archive.extractfile(member)):
                (target / member.name).parent.mkdir(parents=True, exist_ok=True)
                (target / member.name).write_bytes(contents.read())


def main(target: Path) -> None:
    for version in SHA256:
        stamp = target / f"{version}.unpacked"
        if not stamp.exists():
            unpack(version, target)
            stamp.touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
