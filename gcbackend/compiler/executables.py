"""glslang or glslc as a program, where there is no wheel or a shader needs a newer one."""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from gcbackend.compiler.expressions import check_expressions
from gcbackend.compiler.glslang import Glslang, RejectedError, TargetEnv

_INPUT, _OUTPUT = "shader.comp", "shader.spv"


class Executable(Glslang):
    """glslang's own program."""

    _VULKAN = ("--target-env", "vulkan1.1")
    _OPENGL: tuple[str, ...] = ("-G", "--auto-map-bindings", "--auto-map-locations")
    _OPTIMIZE: tuple[str, ...] = ("-Os", "-g0")

    @classmethod
    def find(cls) -> Glslang | None:
        return next(filter(None, map(cls.named, ("glslang", "glslangValidator", "glslc"))), None)

    @classmethod
    def named(cls, program: str) -> Glslang | None:
        """By its path, or its name on PATH."""
        if not (path := shutil.which(program)):
            return None
        kind = _Glslc if "glslc" in Path(path).name else cls
        return kind(Path(path).absolute())

    def spirv(self, text: str, target: TargetEnv, optimize: bool = False) -> bytes:
        vulkan = target == "vulkan1.1"
        preprocessed = ""
        # The compile reports these errors too, and knows the target.
        with suppress(RejectedError):
            preprocessed = self._preprocessed(text, vulkan)
        check_expressions(preprocessed)
        flags = self._VULKAN if vulkan else self._OPENGL
        return self._run(text, *flags, *(self._OPTIMIZE if optimize else ()), "-o", _OUTPUT)

    def checked_glsl(self, text: str) -> str:
        glsl = self._preprocessed(text)
        check_expressions(glsl)
        self._check_as_glsl_es(text)
        return glsl

    def _preprocessed(self, text: str, vulkan: bool = False) -> str:
        # It cannot preprocess for a target, so it is given the macro that Vulkan would define.
        return self._run(text, "-E", *(["-DVULKAN=100"] if vulkan else [])).decode(errors="replace")

    def _check_as_glsl_es(self, text: str) -> None:
        self._run(text, "-l")

    def _run(self, text: str, *flags: str) -> bytes:
        """The output file if there is one, else what the program printed."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, _INPUT).write_bytes(text.encode(errors="replace"))
            done = subprocess.run([self.path, *flags, _INPUT], cwd=folder, capture_output=True)
            if done.returncode:
                raise RejectedError.from_log(done.stdout + done.stderr)
            return Path(folder, _OUTPUT).read_bytes() if _OUTPUT in flags else done.stdout


class _Glslc(Executable):
    _VULKAN = ("-c", "--target-env=vulkan1.1")
    _OPENGL = ("--target-env=opengl", "-fauto-bind-uniforms", "-fauto-map-locations")
    _OPTIMIZE = ("-O",)

    def _preprocessed(self, text: str, vulkan: bool = False) -> str:
        flags = ("--target-env=vulkan1.1",) if vulkan else self._OPENGL
        glsl = self._run(text, "-E", *flags).decode(errors="replace")
        return glsl.replace("#extension GL_GOOGLE_include_directive : enable", "")

    def _check_as_glsl_es(self, text: str) -> None:
        """glslc cannot; the compile for reflection finds the errors."""
