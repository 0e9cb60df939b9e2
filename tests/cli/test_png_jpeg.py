"""PNG and JPEG, in and out. pypng and Pillow write the inputs and judge the outputs."""

import io
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

png = pytest.importorskip("png")


def noise(shape, bits=8):
    return np.random.default_rng(1).integers(0, 1 << bits, shape, "u2" if bits > 8 else "u1")


def ramps(channels):
    """Smooth enough for a JPEG to keep, and different in each channel."""
    y, x, c = np.ogrid[:45, :70, :channels]
    return (2 * y + x + 30 * c).astype("u1").squeeze()


def write_png(path, pixels, **options):
    height, width, channels = np.atleast_3d(pixels).shape
    form = {"greyscale": channels < 3 and "palette" not in options, "alpha": channels % 2 == 0}
    with open(path, "wb") as file:
        writer = png.Writer(width, height, **form, **options)
        writer.write(file, pixels.reshape(height, -1).tolist())


def read_png(path):
    width, height, rows, _ = png.Reader(bytes=Path(path).read_bytes()).read()
    return np.array(list(rows), int).reshape(height, width, -1)


def change_chunk(path, name, change):
    """The chunk gets a right checksum, so only what it holds is wrong."""
    chunks = list(png.Reader(bytes=Path(path).read_bytes()).chunks())
    with open(path, "wb") as file:
        png.write_chunks(file, [(n, change(data) if n == name else data) for n, data in chunks])


@pytest.fixture
def convert(gpipe):
    def run(source, target="out.ome.tif", status=0, save=None, **load):
        nodes = {
            "a": {"op": "load", "path": source, **load},
            "b": {"op": "save", "in": "a", "path": target, **(save or {})},
        }
        Path("g.yaml").write_text(json.dumps({"nodes": nodes}))
        done = gpipe("run", "g.yaml", "--quiet", "--backend=cpu", status=status)
        assert status == 0 or not Path(target).exists()
        return done.stderr

    return run


def loaded():
    """As Y, X and C."""
    with tifffile.TiffFile("out.ome.tif") as file:
        series = file.series[0]
        pixels = series.asarray()
        return np.atleast_3d(np.moveaxis(pixels, 0, -1) if series.axes == "CYX" else pixels)


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize(
    "channels, bits", [(1, 1), (1, 2), (1, 4), (1, 8), (1, 16), (2, 8), (3, 8), (3, 16), (4, 16)]
)
def test_png_gives_stored_values(gpipe, convert, channels, bits, interlace):
    pixels = noise((13, 83, channels), bits)
    write_png("a.png", pixels, bitdepth=bits, interlace=interlace, gamma=0.45)
    assert convert("a.png") == ""
    assert loaded().dtype == pixels.dtype and np.array_equal(loaded(), pixels)
    facts = json.loads(gpipe("info", "--json", "a.png").stdout)
    assert (facts["stored_dtype"], facts["rgb"]) == (f"uint{bits}", channels == 3)
    assert (facts["levels"], facts["series_names"]) == ([[13, 83]], None)


def test_a_palette_gives_its_indices_as_labels(convert):
    indices = noise((9, 11, 1), 4)
    write_png("a.png", indices, bitdepth=4, palette=[(255 - i, 0, i, 9) for i in range(16)])
    convert("a.png", kind="labels")
    assert loaded().dtype == "uint32" and np.array_equal(loaded(), indices)


@pytest.mark.parametrize("interlace", [False, True])
def test_opaque_rgba_is_a_colour_picture(gpipe, interlace):
    pixels = noise((20, 30, 4))
    pixels[..., 3] = 255
    write_png("a.png", pixels, interlace=interlace)
    write_png("b.png", pixels[..., :3])
    write_png("none.png", np.zeros((20, 30), "u1"))
    Path("g.yaml").write_text("""
nodes:
  raw: {op: load, path: "{name}.png", exclude: none.png}
  none: {op: load, path: none.png, kind: labels}
  picture: {op: overlay, in: raw, outlines: none}
  out: {op: save, in: picture, path: "out/{name}.png"}
""")
    gpipe("run", "g.yaml", "--backend=cpu")
    assert np.array_equal(read_png("out/a.png"), read_png("out/b.png"))


def test_an_animation_is_not_cut_in_silence(convert):
    first, second = Image.fromarray(ramps(1)), Image.fromarray(255 - ramps(1))
    first.save("a.png", save_all=True, append_images=[second])
    assert "a.png: it is an animation of 2 frames" in convert("a.png")
    assert np.array_equal(loaded().squeeze(), ramps(1))


@pytest.mark.parametrize(
    "mode, options",
    [("L", {}), ("RGB", {}), ("RGB", {"progressive": True, "subsampling": 0}), ("CMYK", {})],
)
def test_jpeg_gives_stored_values(convert, mode, options):
    picture = Image.frombytes(mode, (70, 45), ramps(len(mode)).tobytes())
    picture.save("a.jpg", comment=bytes(60_000), **options)
    with Image.open("a.jpg") as picture:
        want = np.atleast_3d(picture).astype(int)
    with open("a.jpg", "ab") as file:
        file.write(b"what a camera puts after the picture")
    assert convert("a.jpg") == ""
    # Pillow inverts CMYK, and builds of libjpeg round differently.
    assert np.abs(loaded() - (255 - want if mode == "CMYK" else want)).max() <= 2


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "progressive.jpg"])
def test_a_truncated_picture_is_refused_on_opening(gpipe, name):
    Image.fromarray(noise((40, 50, 3))).save(name, progressive=name.startswith("p"))
    whole = Path(name).read_bytes()
    for length in (12, 100, len(whole) // 2, len(whole) - 1):
        Path(name).write_bytes(whole[:length])
        assert f"{name}: the file ends at byte {length}" in gpipe("info", name, status=1).stderr


def test_damaged_pixels_are_refused(convert):
    changes = [
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),  # zlib's checksum
        lambda data: zlib.compress(zlib.decompress(data)[:-51]),  # a row too few
        lambda data: zlib.compress(zlib.decompress(data) + bytes(51)),
    ]
    for change in changes:
        write_png("a.png", noise((40, 50)))
        change_chunk("a.png", b"IDAT", change)
        assert "the file is damaged" in convert("a.png", status=1)
    Image.fromarray(noise((40, 50, 3))).save("a.jpg")
    whole = Path("a.jpg").read_bytes()
    Path("a.jpg").write_bytes(whole[:-500] + whole[-2:])
    assert "a.jpg: Corrupt JPEG data" in convert("a.jpg", status=1)


def test_zeros_before_the_end_of_a_jpeg_are_padding(convert):
    Image.fromarray(noise((40, 50, 3))).save("a.jpg")
    whole = Path("a.jpg").read_bytes()
    convert("a.jpg")
    want = loaded()
    Path("a.jpg").write_bytes(whole[:-2] + bytes(32) + whole[-2:])
    assert convert("a.jpg") == "" and np.array_equal(loaded(), want)
    Path("out.ome.tif").unlink()
    Path("a.jpg").write_bytes(whole[:-2] + b"x" * 32 + whole[-2:])
    assert "Corrupt JPEG data" in convert("a.jpg", status=1)


def test_a_small_file_cannot_claim_a_huge_picture(gpipe):
    write_png("a.png", noise((4, 5)))
    change_chunk("a.png", b"IHDR", lambda data: struct.pack(">II", 60_000, 60_000) + data[8:])
    Image.fromarray(noise((4, 5))).save("a.jpg", progressive=True)
    size, absurd = (struct.pack(">BHH", 8, *sides) for sides in [(4, 5), (60_000, 60_000)])
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes().replace(size, absurd, 1))
    for name in ("a.png", "a.jpg"):
        assert "cannot hold a picture of 60000 x 60000" in gpipe("info", name, status=1).stderr


def test_a_blank_picture_is_not_taken_for_such_a_claim(gpipe):
    for name in ("a.png", "a.jpg"):
        Image.new("L", (2000, 2000)).save(name, optimize=True, progressive=True)
        assert "Y2000 X2000" in gpipe("info", name).stdout


def test_colour_pictures_join_and_keep_their_colours(convert):
    stack = noise((12, 5, 7, 3))
    for i, pixels in enumerate(stack):
        write_png(f"f{i}.png", pixels)
    assert convert("f*.png", axes="tz", sizes={"z": 4}) == ""
    assert np.array_equal(tifffile.imread("out.ome.tif"), stack.reshape(3, 4, 5, 7, 3))


@pytest.mark.parametrize("first, second", [("png", "tiff"), ("tiff", "png"), ("jpeg", "png")])
def test_formats_do_not_join(convert, first, second):
    for i, form in enumerate([first, second]):
        Image.fromarray(ramps(1)).save(f"f{i}", form)
    words = f"f1: it is {second.upper()}, but f0 is {first.upper()}"
    assert words in convert("f*", status=1)


def encoded(form):
    data = io.BytesIO()
    Image.fromarray(ramps(1)).save(data, form)
    return data.getvalue()


@pytest.mark.parametrize(
    "data, words",
    [
        (encoded("BMP"), "it is a BMP file"),
        (encoded("GIF"), "it is a GIF file"),
        (b"\x89HDF\r\n\x1a\n", "Imaris"),
        (bytes(128) + b"DICM", "it is a DICOM file"),
        (b"a note", "JPEG"),
    ],
    ids=["bmp", "gif", "hdf5", "dicom", "text"],
)
def test_what_is_not_read_is_named(gpipe, data, words):
    Path("a.tif").write_bytes(data)
    assert words in gpipe("info", "a.tif", status=1).stderr


@pytest.mark.parametrize("kind", ["image", "labels"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 3), (21, 70, 1), (21, 70, 3)], ids=str)
@pytest.mark.parametrize("bits", [8, 16])
def test_png_keeps_every_value(convert, bits, shape, kind):
    pixels = noise((*shape[:2], 1) if kind == "labels" else shape, bits)
    write_png("a.png", pixels, bitdepth=bits)
    convert("a.png", "b.png", kind=kind)
    assert np.array_equal(read_png("b.png"), pixels)


def test_a_png_too_large_to_compress_at_once(convert):
    pixels = np.zeros((4200, 8000), "u2")
    pixels[::97, ::89] = noise((44, 90), 16)
    tifffile.imwrite("a.tif", pixels)
    convert("a.tif", "b.png")
    with Image.open("b.png") as picture:
        assert np.array_equal(picture, pixels)


def test_a_jpeg_keeps_the_colour_of_a_thin_line(convert):
    pixels = np.full((32, 32, 3), 40, "u1")
    pixels[:, 13] = (255, 0, 0)
    write_png("a.png", pixels)
    convert("a.png", "b.jpg")
    with Image.open("b.jpg") as picture:
        assert np.abs(np.asarray(picture) - pixels.astype(int)).max() < 30
        assert b"a.png" in picture.info["comment"]


def test_a_jpeg_of_a_stack_is_the_sheet_of_a_png(convert):
    tifffile.imwrite("a.tif", np.moveaxis(ramps(4), -1, 0), photometric="minisblack")
    convert("a.tif", "sheet.png")
    errors = []
    for save in ({"quality": 10}, {}, {"quality": 90}, {"quality": 100}):
        convert("a.tif", "sheet.JPEG", save=save)
        with Image.open("sheet.JPEG") as picture:
            errors.append(np.abs(np.atleast_3d(picture) - read_png("sheet.png")).mean())
    assert errors[0] > errors[1] == errors[2] > errors[3] and errors[1] < 1


def test_what_a_jpeg_cannot_hold(convert):
    write_png("deep.png", noise((2, 2), 16), bitdepth=16)
    assert "a JPEG holds only uint8, not uint16" in convert("deep.png", "b.jpg", status=2)
    write_png("wide.png", noise((2, 65_501)))
    assert "a 'bin' node of 'size: 2'" in convert("wide.png", "b.jpg", status=2)
    write_png("wide.png", noise((2, 65_500)))
    convert("wide.png", "b.jpg")
