"""ND2 files as gpipe reads them. The `nd2` package vouches for the writer. GPIPE names the program."""

import json
import os
import struct
from pathlib import Path

import nd2
import nd2_writer as w
import numpy as np
import pytest
import tifffile
from test_reading import (  # noqa: F401 - the fixture applies by being here
    as_tzcyx,
    assert_same,
    copy,
    gpipe,
    in_empty_folder,
    info,
    load,
    noise,
)

GREY = w.picture([w.plane("DAPI", 0xFF0000)])


def chunks_of(frames, experiment=None, shown=GREY, version=3, compression=w.UNCOMPRESSED, **sizes):
    """`frames` is N, Y, X and samples."""
    sizes = w.attributes(frames[0], len(frames), compression) | sizes
    data = [w.stored(frame, compression) for frame in frames]
    return dict([*w.record_chunks(sizes, experiment, shown, version), *w.frame_chunks(data)])


def save(chunks, version=3, path="a.nd2"):
    with Path(path).open("wb") as file:
        w.write(file, chunks.items(), version)
    return path


def numbered(count):
    """Frames that hold their numbers."""
    return np.arange(count, dtype="u2").reshape(-1, 1, 1, 1) * np.ones((3, 5, 1), "u2")


def numbers(warning="", **parameters):
    """The frames of a.nd2, by T and Z."""
    done = copy("a.nd2", **parameters)
    assert done.returncode == 0, done.stderr
    assert warning in done.stderr if warning else not done.stderr
    with tifffile.TiffFile("out.tif") as tif:
        return as_tzcyx(tif.series[0].asarray(), tif.series[0].axes)[:, :, 0, 0, 0].tolist()


def refusal(**parameters):
    Path("out.tif").unlink(missing_ok=True)
    done = copy("a.nd2", **parameters)
    assert done.returncode == 1 and "a.nd2: " in done.stderr and not Path("out.tif").exists()
    return done.stderr


def by_peer(position=0):
    with nd2.ND2File("a.nd2") as file:
        array, axes = np.array(file.asarray()), "".join(file.sizes)
    if "P" in axes:
        array, axes = array.take(position, axes.index("P")), axes.replace("P", "")
    return as_tzcyx(array, axes)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("order", ["TPZ", "TZP", "PTZ", "PZT", "ZTP", "ZPT"])
def test_loops_in_any_nesting(order, version):
    sizes, inner = {"T": 2, "P": 3, "Z": 4}, []
    for axis in reversed(order):
        stage = w.positions(
            ["A1", "off", "", "µ & <3>"], *inner, version=version, pItemValid=b"\1\0\1\1"
        )
        inner = [{"T": w.times(2, *inner), "P": stage, "Z": w.slices(4, *inner, um=-0.5)}[axis]]
    frames = noise((24, 6, 7, 2))
    planes = [w.plane("DAPI", 0xFF0000), w.plane("α-tub", 0x4020FF)]
    shown = w.picture(planes, "sPlane" if version == 2 else "sPlaneNew")
    save(chunks_of(frames, inner[0], shown, version), version)
    array = frames.reshape(*(sizes[axis] for axis in order), 6, 7, 2)
    for position in (0, 2):
        want = as_tzcyx(array.take(position, order.index("P")), order.replace("P", "") + "YXC")
        assert_same(load("a.nd2", series=position), want)
        assert_same(by_peer(position), want)
    frames_between = np.prod([sizes[axis] for axis in order.split("T")[1]])
    expected = {
        "series": 3,
        "series_names": ["A1", "", "µ & <3>"],
        "channel_names": ["DAPI", "α-tub"],
        "channel_colors": ["#0000ff", "#ff2040"],
        "pixel_size_x_um": 0.25,
        "pixel_size_y_um": 0.25,
        "z_step_um": 0.5,
        "frame_interval_s": pytest.approx(0.1 * frames_between),
    }
    found = info("a.nd2")
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("compression", [w.UNCOMPRESSED, w.LOSSLESS])
@pytest.mark.parametrize(
    ("dtype", "samples"), [("u1", 1), ("u2", 1), ("u2", 5), ("i2", 2), ("u4", 1), ("f4", 2)]
)
def test_samples_whole_and_in_part(dtype, samples, compression):
    """The frames have several pieces each way, and some have padded rows."""
    frames = noise((2, 70, 4201, samples), dtype)
    shown = w.picture([w.plane("a")] * samples)
    want = as_tzcyx(frames, "TYXC")
    assert_same(load(save(chunks_of(frames, w.times(2), shown, compression=compression))), want)
    assert info("a.nd2")["stored_dtype"] == frames.dtype.name
    if dtype in ("u1", "u2", "f4"):
        assert_same(by_peer(), want)
    nodes = {
        "raw": {"op": "load", "path": "a.nd2"},
        "part": {
            "op": "select",
            "in": "raw",
            "t": 1,
            "c": samples - 1,
            "y": "5:69",
            "x": "4000:4150",
        },
        "out": {"op": "save", "in": "part", "path": "part.tif"},
    }
    Path("graph.yaml").write_text(json.dumps({"nodes": nodes}))
    assert gpipe("run", "graph.yaml", "--backend", "cpu").returncode == 0
    assert_same(tifffile.imread("part.tif"), want[1, 0, -1, 5:69, 4000:4150])


def test_a_frame_is_read_once_for_all_its_channels():
    save(chunks_of(np.zeros((1, 1024, 1024, 2), "u1"), shown=w.picture([w.plane("a")] * 2)))
    assert copy("a.nd2").returncode == 0
    assert "of T1 Z1 C2" in gpipe("plan", "graph.yaml", "--backend", "cpu").stdout


def test_colour_comes_red_first():
    frames = noise((1, 4, 5, 4), "u1")
    colour, grey = w.plane("BF", samples=3), w.plane("GFP", 0x00FF00)
    assert_same(
        load(save(chunks_of(frames[..., :3], shown=w.picture([colour])))),
        as_tzcyx(frames[..., 2::-1], "TYXC"),
    )
    assert info("a.nd2")["rgb"]
    assert_same(
        load(save(chunks_of(frames[..., :3], shown=w.picture([grey] * 3)))),
        as_tzcyx(frames[..., :3], "TYXC"),
    )
    assert not info("a.nd2")["rgb"]
    assert_same(
        load(save(chunks_of(frames, shown=w.picture([grey, colour])))),
        as_tzcyx(frames[..., [0, 3, 2, 1]], "TYXC"),
    )
    assert info("a.nd2")["channel_names"] == ["GFP", "BF red", "BF green", "BF blue"]
    assert "stored order" in copy(save(chunks_of(frames, shown=w.picture([colour])))).stderr


def test_channels_go_by_their_numbers_and_records_may_be_deflated():
    shown = w.picture([w.plane(str(i)) for i in range(12)])
    planes = shown["sPicturePlanes"]
    planes["sPlaneNew"] = w.Deflated(dict(sorted(planes["sPlaneNew"].items())))
    chunks = chunks_of(noise((2, 3, 3, 12)), w.slices(2), shown)
    chunks["ImageMetadataLV!"] = w.deflate(chunks["ImageMetadataLV!"])
    found = info(save(chunks))
    assert (found["channel_names"], found["size_z"]) == ([str(i) for i in range(12)], 2)


def in_phase(*branches):
    return {"ppNextLevelEx": [{"SLxExperiment": branch} for branch in branches]}


TWO_PHASES = [w.period(1, 300), w.period(1, 300)]
EXPERIMENTS = {
    "phases": w.phases(
        [w.period(1, 300), w.period(9, 5), w.period(1, 300)], b"\1\0\1", w.slices(3)
    ),
    "channels outside": w.channels(w.times(2, w.slices(3))),
    "a stack for each channel": w.times(2, w.channels(w.slices(1), w.slices(3))),
    "a channel with no stack": w.times(2, w.channels(), w.slices(3, w.channels())),
    "loops of each phase": w.phases(TWO_PHASES, b"\1\1", pSubLoops=[in_phase(w.slices(3))] * 2),
    "one position": w.times(2, w.positions(["a", "b"], w.slices(3), pItemValid=b"\0\1")),
}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_experiments_that_come_to_the_same(name):
    save(chunks_of(numbered(6), EXPERIMENTS[name]))
    assert numbers() == by_peer()[:, :, 0, 0, 0].tolist() == [[0, 1, 2], [3, 4, 5]]


def test_other_loops():
    save(chunks_of(numbered(6), w.loop(7, {"uiCount": 3}, [w.slices(2)])))
    assert (numbers(series=2), info("a.nd2")["series"]) == ([[4, 5]], 3)
    save(chunks_of(numbered(8), w.times(2, w.slices(2, w.times(2, ms=1)), ms=9)))
    assert numbers() == [[0, 2], [1, 3], [4, 6], [5, 7]]
    save(chunks_of(numbered(3)))
    assert numbers() == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("experiment", "seconds", "warning"),
    [
        (w.times(3, ms=105), 0.105, ""),
        (w.times(3), 0.1, ""),
        (w.times(3, ms=20), 0.02, "0.1 s apart"),
        (w.phases([w.period(2, 50), w.period(1, 150)], b"\1\1"), 0.1, "different frame intervals"),
    ],
)
def test_frame_interval(experiment, seconds, warning):
    save(chunks_of(numbered(3), experiment))
    assert numbers(warning) == numbers(frame_interval="1s")
    assert info("a.nd2")["frame_interval_s"] == pytest.approx(seconds)


def test_calibration():
    def steps(experiment=None, listed=b"", **shown):
        chunks = chunks_of(numbered(3), experiment, GREY | shown)
        found = info(save(chunks | {"CustomData|AcqTimesCache!": listed}))
        return [
            found[key]
            for key in ("pixel_size_x_um", "pixel_size_y_um", "z_step_um", "frame_interval_s")
        ]

    assert steps(w.slices(3, um=0, dZLow=4.0, dZHigh=1.0), bCalibrated=False) == [
        None,
        None,
        1.5,
        None,
    ]
    assert steps(listed=struct.pack("<3d", 0, 1, 5000), ePictureYAxis=2) == [0.25, None, None, 2.5]
    assert steps(listed=struct.pack("<3d", -1, -1, -1), dAspect=2.0) == [0.25, 0.25, None, None]
    assert numbers("aspect ratio of 2") == numbers(pixel_size="1um")


def test_an_acquisition_that_stopped_early():
    save(chunks_of(numbered(11), w.times(9, w.positions(["a", "b"], w.slices(2)))))
    assert "`incomplete: true`" in refusal(series=0)
    assert numbers("first 3 of 9", series=0, incomplete=True) == [[0, 1], [4, 5], [8, 9]]
    assert numbers("first 2 of 9", series=1, incomplete=True) == [[2, 3], [6, 7]]
    save(chunks_of(numbered(5), w.positions(["a", "b", "c"], w.slices(2))))
    assert numbers("first 2 of 3 positions", series=1, incomplete=True) == [[2, 3]]
    assert copy("a.nd2", series=2, incomplete=True).returncode == 2


def test_a_missing_frame_ends_the_time_points():
    chunks = chunks_of(numbered(8), w.times(4, w.slices(2)))
    del chunks["ImageDataSeq|5!"]
    save(chunks)
    assert "frame 6 is the first that is missing" in refusal()
    assert numbers("first 2 of 4", incomplete=True) == [[0, 1], [2, 3]]


def test_frames_of_an_unfinished_turn_are_left_out():
    save(chunks_of(numbered(5), w.times(2, w.slices(2))))
    assert numbers("1 frame beyond its loops") == by_peer()[:, :, 0, 0, 0].tolist()


@pytest.mark.parametrize(
    ("experiment", "words"),
    [
        (w.times(2), "describe only 2 of its 5 frames"),
        (w.times(2, w.slices(3) | {"pItemValid": b"\1\0\1"}), "branches"),
        (w.slices(9), "not one time point is whole"),
        (w.times(2**32 - 1, w.slices(2**31)), "more than the limit"),
        (
            w.phases(TWO_PHASES, b"\1\1", pSubLoops=[in_phase(w.slices(n)) for n in (2, 3)]),
            "branches",
        ),
    ],
)
def test_loops_that_do_not_fit_give_way_to_axes(experiment, words):
    save(chunks_of(numbered(5), experiment))
    message = refusal(incomplete=True)
    assert words in message and "`axes: z`" in message
    assert numbers("as `axes` says", axes="z") == [[0, 1, 2, 3, 4]]


def test_a_file_without_its_map():
    chunks = chunks_of(numbered(6), w.times(3, w.slices(2)))
    data = Path(save(chunks)).read_bytes()
    for length, whole in ((len(data) - 1, 3), (data.index(b"ImageDataSeq|5!") + 4090, 2)):
        os.truncate("a.nd2", length)
        assert "`incomplete: true`" in refusal()
        assert numbers("a.nd2: ", incomplete=True) == [[0, 1], [2, 3], [4, 5]][:whole]
    for name, words in (
        ("ImageMetadataLV!", "loops is lost"),
        ("ImageAttributesLV!", "image size"),
    ):
        last = chunks | {name: chunks.pop(name)}
        os.truncate(save(last), Path("a.nd2").read_bytes().index(name.encode()) + 20)
        assert words in refusal(incomplete=True)


def nested(depth):
    return {"inner": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("sizes", "changed", "words"),
    [
        ({"eCompression": w.LOSSY}, {}, "lossy ND2 compression"),
        ({"eCompression": w.LOSSLESS}, {}, "frame 1: cannot be decoded"),
        ({"uiBpcInMemory": 12}, {}, "samples of 12 bits"),
        ({"uiWidth": 2**31}, {}, "a frame is given as"),
        ({"uiWidthBytes": 9}, {}, "a row is given 9 bytes"),
        ({"uiHeight": 2**24}, {}, "frame 1: it has 44 bytes, too few"),
        ({"uiHeight": 99, "uiTileHeight": 3}, {}, "stored as tiles"),
        ({}, {"ImageDataSeq|1!": bytes(20)}, "frame 2: it has 20 bytes"),
        ({}, {"ImageDataSeq|99999999999!": b""}, "limit of 16777216 frames"),
        ({}, {"ImageMetadataLV!": w.binary("", w.loop(11, {"uiCount": 2}))}, "unknown type 11"),
        ({}, {"ImageMetadataLV!": w.binary("", w.times(2))[:60]}, "its loops, at byte"),
        ({}, {"ImageMetadataLV!": w.binary("", nested(70))}, "nests too deeply"),
        ({}, {"ImageMetadataLV!": b"<variant><a></variant>"}, "XML line 1"),
    ],
)
def test_what_is_refused(sizes, changed, words):
    save(chunks_of(numbered(2), w.times(2), **sizes) | changed)
    assert words in refusal()


def test_a_map_that_points_to_another_frame():
    data = Path(save(chunks_of(numbered(3), w.times(3)))).read_bytes()
    Path("a.nd2").write_bytes(data.replace(b"ImageDataSeq|1!", b"ImageDataSeq|2!", 1))
    assert "frame 2: it is not at byte" in refusal()


def test_other_versions_are_named():
    save(chunks_of(numbered(1)), version=4)
    assert "ND2 version 4" in refusal()
    Path("a.nd2").write_bytes(b"\0\0\0\x0cjP  \r\n\x87\n" + bytes(99))
    assert "legacy ND2" in refusal()
