"""CZI files from Zeiss's own writer, and from czi_writer.py for what that cannot make."""

import os
import struct

import czifile
import imagecodecs
import numpy as np
import pytest
import tifffile
from czi_writer import JPEG_XR, RAW, ZSTD0, ZSTD1, Subblock, document, encode, write_czi
from pylibCZIrw import czi as zeiss
from test_reading import (  # noqa: F401 - the fixture applies by being here
    as_tzcyx,
    assert_same,
    copy,
    gpipe,
    in_empty_folder,
    info,
    load,
    noise,
    run,
)

PLANE = noise((6, 9))


def warned(words, path="a.czi", **parameters):
    """The image as TZCYX, which must come with a warning."""
    done = copy(path, **parameters)
    assert done.returncode == 0 and words in done.stderr and path in done.stderr, done.stderr
    with tifffile.TiffFile("out.tif") as tif:
        return as_tzcyx(tif.series[0].asarray(), tif.series[0].axes)


def refused(*phrases, path="a.czi", **parameters):
    done = copy(path, **parameters)
    assert done.returncode == 1, done.stderr
    for phrase in (path, *phrases):
        assert phrase in done.stderr


def by_czifile():
    with czifile.CziFile("a.czi") as file:
        if hasattr(file, "scenes"):  # The releases for Python 3.12 and later.
            return as_tzcyx(file.asarray(), file.scenes[0].axes)
        return as_tzcyx(file.asarray(max_workers=1), file.axes.replace("0", "S"))


def stack(array, **more):
    return [
        Subblock(array[at], dict(zip("TZC", at, strict=True)), **more)
        for at in np.ndindex(array.shape[:3])
    ]


def patch(offset, layout, *values):
    with open("a.czi", "r+b") as file:
        file.seek(offset)
        file.write(struct.pack(layout, *values))


def skip_without_jxrlib(compression=JPEG_XR):
    if compression == JPEG_XR:
        write_czi("probe.czi", [Subblock(PLANE, {}, JPEG_XR)])
        if "built without jxrlib" in gpipe("info", "probe.czi").stderr:
            pytest.skip("gpipe was built without jxrlib")


@pytest.mark.parametrize(
    "dtype, samples, compression",
    [
        ("u1", 1, "zstd1:ExplicitLevel=1"),
        ("u2", 1, "uncompressed:"),
        ("u2", 1, "zstd1:ExplicitLevel=1;PreProcess=HiLoByteUnpack"),
        ("f4", 1, "zstd0:ExplicitLevel=1"),
        ("u1", 3, "uncompressed:"),
        ("u2", 3, "zstd1:ExplicitLevel=1;PreProcess=HiLoByteUnpack"),
    ],
)
def test_what_zeiss_writes(dtype, samples, compression):
    array = noise((2, 3, 2, 21, 35, samples), dtype)
    with zeiss.create_czi("a.czi", compression_options=compression) as file:
        for at in np.ndindex(array.shape[:3]):
            file.write(array[at], plane=dict(zip("TZC", at, strict=True)))
        file.write_metadata(
            channel_names={0: "DAPI", 1: "α"}, scale_x=1e-7, scale_y=2e-7, scale_z=3e-6
        )
    assert_same(load("a.czi"), as_tzcyx(array[..., ::-1], "TZCYXS"))
    found = info("a.czi")
    assert [
        found[key] for key in ("pixel_size_x_um", "pixel_size_y_um", "z_step_um")
    ] == pytest.approx([0.1, 0.2, 3])
    assert found["channel_names"][::samples] == [
        name + " red" * (samples == 3) for name in ("DAPI", "α")
    ]


def test_scenes_of_overlapping_tiles_are_as_zeiss_reads_them():
    tiles = noise((7, 20, 30, 1))
    places = [(-5, -9), (15, -4), (3, 8), (60, 30), (10, 0), (500, 0), (510, 5)]
    with zeiss.create_czi("a.czi") as file:
        for number, (tile, place) in enumerate(zip(tiles, places, strict=True)):
            file.write(tile, location=place, scene=number // 5)
    with zeiss.open_czi("a.czi") as file:
        for scene in range(2):
            assert_same(load("a.czi", series=scene)[0, 0, 0], file.read(scene=scene)[..., 0])
    assert info("a.czi")["series"] == 2


@pytest.mark.parametrize("compression", [RAW, ZSTD0])
def test_any_rectangle_of_a_heap_of_tiles_has_the_highest_on_top(compression):
    rng = np.random.default_rng(2)
    want, subblocks = np.zeros((130, 130), "u2"), []
    for m in range(120):
        y, x, height, width = map(int, [*rng.integers(0, 100, 2), *rng.integers(1, 30, 2)])
        y, x = (y, x) if m > 1 else (m * (130 - height), m * (130 - width))
        tile = want[y : y + height, x : x + width] = rng.integers(1, 9999, (height, width), "u2")
        subblocks.append(Subblock(tile, {"Y": y - 70, "X": x + 9000, "M": m}, compression))
    write_czi("a.czi", [subblocks[m] for m in rng.permutation(120)])
    assert_same(load("a.czi")[0, 0, 0], want)
    part = {"op": "select", "in": "raw", "y": "17:93", "x": "40:129"}
    out = {"op": "save", "in": "part", "path": "part.tif"}
    run({"raw": {"op": "load", "path": "a.czi"}, "part": part, "out": out})
    assert_same(tifffile.imread("part.tif"), want[17:93, 40:129])


@pytest.mark.parametrize("across, step", [(100, 3), (10000, 3), (100, 0)])
def test_many_tiles_are_read_in_a_moment(across, step):
    """A square, a single row, and all in one place."""
    count, tile = 10000, np.ones((4, 4), "u1")
    places = [{"Y": m // across * step, "X": m % across * step, "M": m} for m in range(count)]
    write_czi("a.czi", [Subblock(tile, at) for at in places])
    want = np.zeros((places[-1]["Y"] + 4, (across - 1) * step + 4), "u1")
    for at in places:
        want[at["Y"] : at["Y"] + 4, at["X"] : at["X"] + 4] = 1
    before = os.times().children_user
    assert_same(load("a.czi")[0, 0, 0], want)
    assert os.times().children_user - before < 1


def test_a_large_uncompressed_tile_is_read_in_bands():
    array = noise((900, 1000, 3), "u1")
    write_czi("a.czi", [Subblock(array), Subblock(array[:400, :50], {"Y": 301, "X": 7, "M": 1})])
    array[301:701, 7:57] = array[:400, :50].copy()
    assert_same(load("a.czi"), as_tzcyx(array, "YXS"))


def test_only_the_subblocks_that_are_needed_are_read():
    array = noise((1, 3, 1, 6, 9))
    subblocks = stack(array, compression=ZSTD0)
    subblocks[1].data = b"rubbish"
    position = write_czi("a.czi", subblocks)[1]
    out = {"op": "save", "in": "part", "path": "part.tif"}
    run(
        {
            "raw": {"op": "load", "path": "a.czi"},
            "part": {"op": "select", "in": "raw", "z": 2},
            "out": out,
        }
    )
    assert_same(tifffile.imread("part.tif"), array[0, 2, 0])
    refused(f"subblock at byte {position}", "cannot be decoded")


@pytest.mark.parametrize("dtype, shape", [("i4", ()), ("f8", ()), ("f4", (3,)), ("u1", (4,))])
def test_rare_pixel_types(dtype, shape):
    array = noise((6, 9, *shape), dtype)
    write_czi("a.czi", [Subblock(array)])
    want = as_tzcyx(array, "YXS"[: array.ndim]).copy()
    want[:, :, 3:] = 255
    assert_same(load("a.czi"), want)
    # Early releases of czifile take Gray64 for integers.
    assert_same(by_czifile().view(dtype)[:, :, :3], want[:, :, :3])


@pytest.mark.parametrize(
    "dtype, shape", [("u1", ()), ("u2", ()), ("f4", ()), ("u1", (3,)), ("u2", (3,)), ("u1", (4,))]
)
def test_jpeg_xr(dtype, shape):
    skip_without_jxrlib()
    array = noise((37, 50, *shape), dtype)
    for level in (1, 0.7):
        data = bytes(imagecodecs.jpegxr_encode(array, level, hasalpha=shape == (4,)))
        write_czi("a.czi", [Subblock(array, {}, JPEG_XR, data=data)])
        want = as_tzcyx(imagecodecs.jpegxr_decode(data), "YXS"[: array.ndim])
        want[:, :, 3:] = 255
        assert_same(load("a.czi"), want)


def test_a_large_jpeg_xr_tile_is_decoded_in_bands():
    skip_without_jxrlib()
    array = np.add.outer(np.arange(1100), 7 * np.arange(1001)).astype("u2")
    write_czi("a.czi", [Subblock(array, {}, JPEG_XR)])
    assert_same(load("a.czi")[0, 0, 0], array)


def test_a_wrong_byte_in_jpeg_xr_is_no_crash():
    """About half of these crash jxrlib. The rest pass unseen, as the format has no checksum."""
    skip_without_jxrlib()
    array = np.random.default_rng(1).poisson(100, (128, 128, 3)).astype("u1")
    whole = imagecodecs.jpegxr_encode(array, 0.7)
    for at in np.linspace(200, len(whole) - 1, 12, dtype=int):
        data = bytearray(whole)
        data[at] ^= 0x5A
        write_czi("a.czi", [Subblock(array, {}, JPEG_XR, data=bytes(data))])
        done = copy("a.czi")
        assert (done.returncode, "cannot be decoded" in done.stderr) in [(0, False), (1, True)]


@pytest.mark.parametrize("compression", [JPEG_XR, ZSTD0, ZSTD1])
def test_a_stream_that_does_not_fit_its_subblock_is_refused(compression):
    skip_without_jxrlib(compression)
    whole = encode(PLANE, compression)
    for data in (
        whole[:-30],
        b"",
        encode(PLANE[1:], compression),
        encode(PLANE.astype("f4"), compression),
    ):
        write_czi("a.czi", [Subblock(PLANE, {}, compression, data=data)])
        refused("subblock at byte 544", "damaged")
    write_czi("a.czi", [Subblock(PLANE, {}, compression, data=PLANE.tobytes())])
    assert_same(load("a.czi")[0, 0, 0], PLANE)  # It only claims to be compressed.


@pytest.mark.parametrize("widest, compression", [("u2", RAW), ("f4", RAW), ("f4", ZSTD1)])
def test_channels_of_different_types_keep_their_values(widest, compression):
    channels = [noise((6, 9, 3), "u1"), PLANE, noise((6, 9), widest)]
    write_czi("a.czi", [Subblock(a, {"C": c}, compression) for c, a in enumerate(channels)])
    got = load("a.czi")
    assert got.dtype == widest
    assert_same(got, as_tzcyx(np.dstack(channels), "YXC"))


@pytest.mark.parametrize("axis, compression", [("T", RAW), ("T", ZSTD1), ("Z", RAW)])
def test_line_scans_hold_many_planes_in_a_subblock(axis, compression):
    lines = noise((2, 11, 9))
    subblocks = [
        Subblock(
            lines[c, at : at + 4], {axis: at, "C": c}, compression, deep=(axis, min(4, 11 - at))
        )
        for at in (0, 4, 8)
        for c in (0, 1)
    ]
    write_czi("a.czi", subblocks)
    assert_same(load("a.czi"), as_tzcyx(lines, f"C{axis}X"))
    if compression == RAW:
        assert_same(by_czifile(), as_tzcyx(lines, f"C{axis}X"))


@pytest.mark.parametrize("mark", [0, 2])
def test_pyramids_are_left_out(mark):
    reduced = Subblock(PLANE, {"X": -4}, covers=(12, 18), pyramid=mark)
    write_czi("a.czi", [reduced, Subblock(PLANE, {"S": 3})])
    assert_same(load("a.czi")[0, 0, 0], PLANE)


@pytest.mark.parametrize("covers", [(24, 9), (2, 3)])
def test_scaled_subblocks_are_read_as_stored_or_refused(covers):
    scaled = Subblock(PLANE, covers=covers)
    write_czi("a.czi", [scaled], document(X=1e-6, Y=1e-6))
    assert_same(warned("read as they are stored")[0, 0, 0], PLANE)
    found = info("a.czi")
    assert [found["pixel_size_y_um"] * 6, found["pixel_size_x_um"] * 9] == pytest.approx(covers)
    write_czi("a.czi", [scaled, Subblock(noise(covers), {"C": 1})])
    refused("PALM", "ZEN")


def test_other_axes_are_read_at_their_first_index():
    array = noise((3, 6, 9))
    write_czi("a.czi", [Subblock(array[v - 2], {"V": v, "T": 5, "Z": -3}) for v in (4, 2, 3)])
    assert_same(warned("3 views (axis V)")[0, 0], array[:1])
    write_czi("a.czi", [Subblock(array.reshape(18, 9), deep=("H", 3))])
    assert_same(warned("3 phases (axis H)")[0, 0], array[:1])


def test_planes_that_were_not_acquired_are_zeros():
    array = noise((2, 3, 2, 6, 9))
    write_czi("a.czi", [s for s in stack(array) if s.at["C"] == 0 or s.at["Z"] == 1])
    array[:, ::2, 1] = 0
    assert_same(warned("4 of its 12 planes"), array)


def test_names_colours_and_scenes():
    channels = '<Channel Name="a"/><Channel Name="b"><Color>#FF102030</Color></Channel><Channel/>'
    scenes = '<Scene Index="7" Name="P1"><Shape Name="B2"/></Scene><Scene Index="2" Name="x"/>'
    shown = "<Channel/><Channel/><Channel Name='c'><Color>#A0B0C0</Color></Channel>"
    xml = document(
        f"<Dimensions><Channels>{channels}</Channels><S><Scenes>{scenes}</Scenes></S></Dimensions>"
    ).replace(
        "<Scaling>", f"<DisplaySetting><Channels>{shown}</Channels></DisplaySetting><Scaling>"
    )
    write_czi("a.czi", [Subblock(PLANE, {"S": s, "C": c}) for s in (9, 7, 2) for c in (1, 2)], xml)
    found = info("a.czi")
    assert found["series_names"] == ["x", "B2/P1", ""]
    assert (found["channel_names"], found["channel_colors"]) == (["b", "c"], ["#102030", "#a0b0c0"])


def test_the_interval_comes_from_the_best_source_that_there_is():
    times = ["2024-10-27T02:59:58.5+02:00", "2024-10-27T00:59:59Z", "2024-10-27T02:00:06.5+01:00"]
    tags = "<METADATA><Tags><AcquisitionTime>{}</AcquisitionTime></Tags></METADATA>"
    subblocks = [Subblock(PLANE, {"T": t}, tags=tags.format(text)) for t, text in enumerate(times)]
    increment = "<Interval><Increment>{}</Increment></Interval>"
    offsets = "<List><Offsets>1 2 5</Offsets></List>"
    for positions, stamps, want in [
        (increment.format(0.25) + offsets, [0, 1, 6], 0.25),
        (increment.format(0) + offsets, [0, 1, 6], 2),
        ("", [0, 1, 6], 3),
        ("", [0, 1, 6, 7, 8, 9], 4),
        ("", [], 4),
    ]:
        xml = document(f"<Dimensions><T><Positions>{positions}</Positions></T></Dimensions>")
        write_czi("a.czi", subblocks, xml, stamps)
        assert info("a.czi")["frame_interval_s"] == pytest.approx(want)


def test_doubtful_metadata_gets_a_warning():
    for xml, words in [
        ("<ImageDocument>", "metadata cannot be read"),
        (document("<SizeT>5</SizeT>"), "counts 5 frames"),
    ]:
        write_czi("a.czi", [Subblock(PLANE)], xml)
        assert_same(warned(words)[0, 0, 0], PLANE)


@pytest.mark.parametrize(
    "how", ["stopped", "no-directory", "pending", "cut", "cut-after-directory", "other-file"]
)
def test_an_unfinished_acquisition_needs_incomplete(how):
    array = noise((3, 2, 2, 6, 9))
    subblocks = stack(array)
    if how.startswith("cut"):
        positions = write_czi("a.czi", subblocks, directory_first=how != "cut")
        os.truncate("a.czi", positions[-1] + 300)
    elif how == "other-file":
        subblocks[-2].part = 1
        write_czi("a.czi", subblocks)
    else:
        listed = {"no-directory": 0, "pending": 4}.get(how)
        write_czi("a.czi", subblocks[:-1], listed=listed, pending=how == "pending")
    refused("`incomplete: true`")
    assert_same(warned("the first 2 of 3 frames", incomplete=True), array[:2])


def test_less_than_a_frame_is_refused_even_with_incomplete():
    for first in (False, True):
        positions = write_czi("a.czi", stack(noise((1, 2, 2, 6, 9))), directory_first=first)
        os.truncate("a.czi", positions[-1] + 300)
        refused("Not one frame is whole", incomplete=True)


def test_a_header_that_points_to_no_metadata_or_attachments():
    position = write_czi("a.czi", [Subblock(PLANE)])[0]
    patch(104, "<q", position)
    assert_same(load("a.czi")[0, 0, 0], PLANE)
    patch(92, "<q", position)
    assert_same(warned("metadata cannot be read")[0, 0, 0], PLANE)


def test_a_pending_file_whose_directory_is_up_to_date_is_read():
    array = noise((2, 1, 2, 6, 9))
    write_czi("a.czi", stack(array), pending=True)
    assert_same(load("a.czi"), array)


def test_a_later_file_of_a_set_is_read_by_itself():
    write_czi("a.czi", [Subblock(PLANE, part=2)], part=2)
    assert_same(warned("part 2 of a set")[0, 0, 0], PLANE)


@pytest.mark.parametrize(
    "subblocks, words",
    [
        ([Subblock(PLANE.astype("c8"))], "Gray64ComplexFloat"),
        ([Subblock(PLANE, {}, 1)], "(jpeg)"),
        ([Subblock(PLANE, {}, 1001)], "camera or system"),
        ([Subblock(PLANE, {"Q": 1})], "an axis that is none of"),
        ([Subblock(PLANE, data=bytes(100))], "too few pixels"),
        (
            [Subblock(PLANE), Subblock(PLANE.astype("u1"), {"Z": 1})],
            "Gray16 and Gray8 in one channel",
        ),
        ([Subblock(PLANE, {"X": x}) for x in (-(2**31), 2**31 - 1)], "beyond the limits"),
        ([Subblock(PLANE, {"T": t}) for t in (0, 9_000_000)], "fill only 2 planes"),
        ([Subblock(PLANE, {"T": t}, deep=("T", 6)) for t in (0, 3)], "some of its planes"),
        ([Subblock(PLANE, covers=(12, 18), pyramid=1)], "no image at full size"),
    ],
)
def test_what_cannot_be_read_is_named(subblocks, words):
    write_czi("a.czi", subblocks)
    refused(words)


@pytest.mark.parametrize(
    "offset, value, words",
    [
        (32, 2**31 - 1, "no room"),
        (160, 0x4544, "early form DE"),
        (200, 8, None),
        (208, 10**9, None),
    ],
)
def test_a_damaged_directory_is_refused(offset, value, words):
    """Its count, an entry's form, and the width that an entry covers and stores."""
    write_czi("a.czi", [Subblock(PLANE)], directory_first=True)
    patch(544 + offset, "<i", value)
    if offset == 200:
        patch(544 + 208, "<i", value)
    refused(words or "subblock at byte")
