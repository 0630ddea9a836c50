"""Vulkan's validation layer, which is installed with SwiftShader."""

from gcbackend.runtime.vulkan import swiftshader

_MANIFESTS = "vulkan/explicit_layer.d"


def is_installed():
    folder = swiftshader.find()
    return bool(folder) and (folder / swiftshader.VALIDATION_LAYER).exists()


def variables(log):
    """The environment that turns it on, with checks of synchronisation, for a new instance."""
    # A system's layer has the same name, and the loader would prefer it. Debian 12's is too old to
    # read these settings.
    ours = {"VK_LAYER_PATH": str(swiftshader.find() / _MANIFESTS)} if is_installed() else {}
    return ours | {
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_VALIDATE_SYNC": "1",
        "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
        "VK_LAYER_REPORT_FLAGS": "error,warn",
        "VK_LAYER_ENABLE_MESSAGE_LIMIT": "0",
        "VK_LAYER_LOG_FILENAME": str(log),
    }
