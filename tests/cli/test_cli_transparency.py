"""Every kind of PNG that can have a tRNS chunk, written byte by byte as the standard says."""

import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image

from gcbackend.cli.pictures import read_picture

GREY, RGB, PALETTE = 0, 2, 3


def write_png(path, samples, depth, kind, **chunks):
    height, width = samples.shape[:2]
    bits = samples[..., None] >> np.arange(depth)[::-1] & 1
    rows = np.pad(np.packbits(bits.reshape(height, -1), axis=1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0)
    chunks = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows.tobytes()), "IEND": b""}
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for name, data in chunks.items():
            body = name.encode() + data
            file.write(len(data).to_bytes(4) + body + zlib.crc32(body).to_bytes(4))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("key", [0, 1, -1])
@pytest.mark.parametrize(
    ("kind", "depth"), [*((GREY, depth) for depth in (1, 2, 4, 8, 16)), (RGB, 8), (RGB, 16)]
)
def test_one_transparent_colour(cli, tmp_path, kind, depth, key, turned):
    levels, channels = 1 << depth, 3 if kind == RGB else 1
    # Near misses differ from the key in one byte alone.
    samples = (key + np.random.default_rng(0).choice([0, 0, 1, 256], (9, 11, channels))) % levels
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6 if turned else 1
    chunks = {"tRNS": (key % levels).to_bytes(2) * channels, "eXIf": exif.tobytes()[6:]}
    write_png("x.png", samples, depth, kind, **chunks)

    assert cli("demo", "x.png", "--device", "reference").status == 0
    before = np.hsplit(np.asarray(Image.open("demo-output/x-before-after.png")), 2)[0]
    samples = np.rot90(samples, -turned)
    assert_array_equal(before[..., 3], 255 * (samples != key % levels).any(axis=2))
    shown = samples >> 8 if depth == 16 else samples * 255 // (levels - 1)
    assert_array_equal(before[..., :3], np.broadcast_to(shown, before[..., :3].shape))


@pytest.mark.parametrize("alphas", [b"\0", b"\xff\0", b"\x10\x80"])
@pytest.mark.parametrize("depth", [1, 2, 4, 8])
def test_a_palettes_alphas(tmp_path, depth, alphas):
    indices = np.random.default_rng(0).integers(0, 1 << depth, (9, 11))
    palette = np.random.default_rng(1).integers(0, 256, (1 << depth, 4), np.uint8)
    palette[:, 3] = list(alphas.ljust(len(palette), b"\xff"))
    path = tmp_path / "x.png"
    write_png(path, indices, depth, PALETTE, PLTE=palette[:, :3].tobytes(), tRNS=alphas)
    assert_array_equal(read_picture(path), palette[indices])
