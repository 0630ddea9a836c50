import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from skimage import data

import gcbackend as gcb

OUTPUT = Path("demo-output")
CROP = data.astronaut()[60:131, 180:283]


def halves(path):
    return np.hsplit(np.asarray(Image.open(path)), 2)


def blurred(picture):
    """What the demo does, by OpenCV."""
    swapped = np.ascontiguousarray(picture[..., [2, 1, 0, 3][: picture.shape[2]]])
    return cv2.GaussianBlur(swapped, (5, 5), 0, borderType=cv2.BORDER_REPLICATE)


def encoded(kind):
    file = io.BytesIO()
    Image.fromarray(CROP).save(file, kind)
    return file.getvalue()


def test_the_test_card_runs_on_the_device(cli, gpu):
    dispatches = gpu.stats().dispatches
    status, out, _ = cli("demo")
    before, after = halves(OUTPUT / "test-card-before-after.png")
    assert status == 0
    assert gpu.name in out
    assert all(step in out for step in ("gather", "permute", "split", "gaussian", "concat"))
    assert gpu.stats().dispatches > dispatches
    np.testing.assert_array_equal(after, blurred(before))


@pytest.mark.parametrize("name", ["astronaut.png", "camera.png", "logo.png", "rocket.jpg"])
def test_photographs(cli, gpu, name):
    path = Path(data.__file__).with_name(name)
    assert cli("demo", path, "-o", "a new/folder", "--device", gpu.spec).status == 0
    before, after = halves(f"a new/folder/{path.stem}-before-after.png")
    np.testing.assert_array_equal(before[..., :3], Image.open(path).convert("RGB"))
    np.testing.assert_array_equal(after, blurred(before))


@pytest.mark.parametrize(
    ("mode", "name", "shown_as"),
    [
        ("1", "x.png", "RGB"),
        ("L", "x.jpg", "RGB"),
        ("LA", "x.png", "RGBA"),
        ("P", "x.png", "RGB"),
        ("RGBA", "x.png", "RGBA"),
        ("CMYK", "x.jpg", "RGB"),
    ],
)
def test_picture_modes(cli, gpu, mode, name, shown_as):
    Image.fromarray(CROP).convert(mode).save(name)
    assert cli("demo", name).status == 0
    before, after = halves(OUTPUT / "x-before-after.png")
    np.testing.assert_array_equal(before, Image.open(name).convert(shown_as))
    np.testing.assert_array_equal(after, blurred(before))


def test_a_palette_keeps_its_transparency(cli, gpu):
    image = Image.fromarray(CROP).convert("P")
    clear = image.getpixel((0, 0))
    image.save("x.png", transparency=clear)
    assert cli("demo", "x.png").status == 0
    before, _ = halves(OUTPUT / "x-before-after.png")
    np.testing.assert_array_equal(before[..., 3] == 0, np.asarray(image) == clear)


@pytest.mark.parametrize("channels", [1, slice(None)], ids=["grey", "colour"])
def test_sixteen_bits_are_scaled_and_not_clipped(cli, gpu, channels):
    cv2.imwrite("x.png", CROP[..., ::-1][..., channels].astype(np.uint16) * 257)
    assert cli("demo", "x.png").status == 0
    before, after = halves(OUTPUT / "x-before-after.png")
    np.testing.assert_array_equal(before[..., channels], CROP[..., channels])
    np.testing.assert_allclose(after.astype(int), blurred(before), atol=1)


@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
def test_a_picture_is_turned_upright(cli, gpu, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(CROP).save(name, exif=exif)
    assert cli("demo", name).status == 0
    before, _ = halves(OUTPUT / "x-before-after.png")
    np.testing.assert_array_equal(before, np.rot90(Image.open(name), -1))


def test_one_pixel(cli, gpu):
    Image.new("RGB", (1, 1), (1, 2, 3)).save("x.png")
    assert cli("demo", "x.png").status == 0
    assert halves(OUTPUT / "x-before-after.png")[1].tolist() == [[[3, 2, 1]]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(b"", "use PNG or JPEG", id="empty"),
        pytest.param(b"some text", "use PNG or JPEG", id="text"),
        pytest.param(encoded("TIFF"), "use PNG or JPEG", id="tiff"),
        pytest.param(encoded("PNG")[:2000], "damaged", id="cut png"),
        pytest.param(encoded("JPEG")[:1000], "damaged", id="cut jpeg"),
    ],
)
def test_a_bad_picture_is_refused(cli, content, cause):
    Path("x.png").write_bytes(content)
    status, _, err = cli("demo", "x.png")
    assert status == 1
    assert "x.png" in err
    assert cause in err
    assert not OUTPUT.exists()


def test_a_missing_picture_is_refused(cli):
    status, _, err = cli("demo", "absent.png")
    assert status == 1
    assert "absent.png" in err


def test_a_huge_picture_is_refused(cli, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    Path("x.png").write_bytes(encoded("PNG"))
    status, _, err = cli("demo", "x.png")
    assert status == 1
    assert "too large" in err


def test_the_input_is_never_overwritten(cli):
    original = Path("x-before-after.png")
    original.write_bytes(encoded("PNG"))
    Path("x.png").symlink_to(original)
    assert "the input itself" in cli("demo", "x.png", "-o", ".").err
    assert "-o takes a folder" in cli("demo", original, "-o", original).err
    assert cli("demo", original, "-o", ".", "--device", "reference").status == 0
    assert original.read_bytes() == encoded("PNG")


def test_a_difference_from_the_reference_fails(cli, gpu, monkeypatch):
    gaussian = gcb.gaussian

    def wrong_on_the_gpu(x, size, **options):
        return gaussian(x, 3 if x.device is gpu else size, **options)

    monkeypatch.setattr(gcb, "gaussian", wrong_on_the_gpu)
    status, out, err = cli("demo")
    assert status == 1
    assert "differ from the reference" in err
    assert "matches" not in out
