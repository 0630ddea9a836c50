"""Tells which family of GPU is behind a driver, through any layers between."""

import re
from typing import Literal, NamedTuple

Family = Literal[
    "nvidia", "amd", "intel", "adreno", "mali", "apple", "videocore", "powervr", "software"
]


class Driver(NamedTuple):
    """What a row of tuning is chosen by. The family is the GPU's, whoever wrote its driver."""

    family: Family | None = None
    subgroup_size: int | None = None
    # Whether it is a GPU that shares the host's memory.
    integrated: bool = False
    # The device and the driver's version. It is the same in every process.
    identity: str = ""

    @property
    def is_nouveau(self) -> bool:
        """Whether it is Mesa's driver for NVIDIA's GPUs, which is NVK under Vulkan."""
        return _has(_NOUVEAU, self.identity)


# Each VkDriverId that serves one family. MoltenVK, Dozen and Venus pass on the GPU's vendor ID.
_DRIVER_IDS: dict[Family, tuple[int, ...]] = {
    "nvidia": (4, 24),
    # Samsung's Xclipse is AMD's design.
    "amd": (1, 2, 3, 21),
    "intel": (5, 6),
    "adreno": (8, 18),
    "mali": (9, 20),
    "apple": (26, 28),
    "videocore": (12, 19),
    "powervr": (7, 25),
    "software": (10, 13),
}
_VENDOR_IDS: dict[int, Family] = {
    0x10DE: "nvidia",
    0x1002: "amd",
    0x8086: "intel",
    0x5143: "adreno",
    0x13B5: "mali",
    0x106B: "apple",
    0x14E4: "videocore",
    0x1010: "powervr",
}
_NOUVEAU = r"nouveau|nvk|nv[0-9a-f]{2,3}"
# The first match counts. Apple comes last, since it is also the vendor of its Macs' other GPUs.
_NAMES: dict[Family, str] = {
    "software": r"llvmpipe|lavapipe|softpipe|swiftshader|microsoft basic render|software r\w+",
    "nvidia": rf"nvidia|geforce|quadro|tegra|{_NOUVEAU}",
    "amd": r"amd|ati|radeon|radeonsi|radv|xclipse",
    "intel": r"intel",
    "adreno": r"adreno|qualcomm|freedreno|turnip|fd\d{3}",
    "mali": r"mali|immortalis|panfrost|arm",
    "videocore": r"v3d|videocore|broadcom",
    "powervr": r"powervr|imagination",
    "apple": r"apple",
}
# Where a family has both kinds, these are the names of the rarer one.
_NVIDIA_INTEGRATED = r"tegra|nvea|nv1[2357]b"
_INTEL_DISCRETE = r"dg[12]|bmg|arc(\(tm\))? (pro )?[ab]\d+m?"
_AMD_INTEGRATED = (
    r"radeon(\(tm\))? ((rx )?vega \d\d? |r[2-7] )?graphics|radeon(\(tm\))? (\d{3}m|80\d0s)|xclipse"
    r"|raven2?|picasso|renoir|vangogh|rembrandt|raphael\w*|phoenix2?|gfx1103\w*|gfx115\d"
)


def family_by_ids(driver_id: int, vendor_id: int) -> Family | None:
    """From Vulkan's numbers. Some of Mesa's drivers give Mesa as the vendor."""
    by_driver = (family for family, ids in _DRIVER_IDS.items() if driver_id in ids)
    return next(by_driver, _VENDOR_IDS.get(vendor_id))


def family_by_names(*names: str) -> Family | None:
    """From the first name that tells. ANGLE, Zink and Dozen quote the GPU's within their own."""
    found = (family for name in names for family, words in _NAMES.items() if _has(words, name))
    return next(found, None)


def seems_integrated(family: Family | None, renderer: str) -> bool:
    """GLES does not say, so this goes by GL_RENDERER. An unknown GPU is taken to be."""
    match family:
        case "nvidia":
            return _has(_NVIDIA_INTEGRATED, renderer)
        case "amd":
            return _has(_AMD_INTEGRATED, renderer)
        case "intel":
            return not _has(_INTEL_DISCRETE, renderer)
    return family != "software"


def _has(words: str, name: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", name.lower()))
