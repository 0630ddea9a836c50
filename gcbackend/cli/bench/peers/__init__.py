"""Other libraries on the same cases. Each is imported only when it is asked for."""

import pkgutil

from gcbackend.cli.bench.contender import Contender

PEERS = {
    "torch": "with_torch:Torch",
    "torch.compile": "with_torch:CompiledTorch",
    "torch.graph": "with_torch:CapturedTorch",
    "ncnn": "with_ncnn:Ncnn",
    "jax": "with_jax:Jax",
    "cupy": "with_cupy:CuPy",
    "npp": "with_npp:Npp",
    "clesperanto": "with_clesperanto:Clesperanto",
    "opencv": "with_opencv:OpenCV",
    "opencv.1": "with_opencv:OneThreadOpenCV",
}


def load_peer(name: str) -> Contender:
    peer: Contender = pkgutil.resolve_name(f"{__name__}.{PEERS[name]}")()
    return peer
