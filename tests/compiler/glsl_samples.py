"""Small shaders, and the outside programs that judge them."""

import subprocess
import sysconfig
from pathlib import Path

from gcbackend.cli import main
from gcbackend.compiler import build
from gcbackend.compiler.library import Library
from gcbackend.core.plan import Variant

TOOLS = Path(sysconfig.get_path("scripts"))
HEAD = "#version 310 es\nlayout(local_size_x = 8) in;\n"
STORE = "layout(binding = 0, std430) buffer Data { int data[]; };\n"
SIMPLE = HEAD + STORE + "void main() { data[0] = 7; }\n"


def write(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def built(folder, text, *snippets, target="vulkan1.1", name="main.comp", **defines):
    return build(Variant.of(str(write(folder, name, text)), *snippets, **defines), target)


def tool(name, *arguments):
    """The output of one of the wheels' programs, which must succeed."""
    done = subprocess.run([TOOLS / name, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def validate(path):
    """spirv-val, without the Python wrapper that takes ten times as long as it does."""
    tool(Library.find().path.parents[1] / "bin" / "spirv-val", "--target-env", "vulkan1.1", path)


def compile_command(*arguments):
    return main(["compile", *map(str, arguments)])
