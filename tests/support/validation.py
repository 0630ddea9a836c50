"""Vulkan's validation layer, which is installed with SwiftShader."""

from gcbackend.runtime.vulkan import swiftshader


def is_installed():
    folder = swiftshader.find()
    return bool(folder) and (folder / swiftshader.VALIDATION_LAYER).exists()


def variables(log):
    """The environment that turns it on, with checks of synchronisation, for a new instance."""
    return {
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_VALIDATE_SYNC": "1",
        "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
        "VK_LAYER_REPORT_FLAGS": "error,warn",
        "VK_LAYER_ENABLE_MESSAGE_LIMIT": "0",
        "VK_LAYER_LOG_FILENAME": str(log),
    }
