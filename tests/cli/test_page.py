"""--html, as it reads with no script. tests/browser has what the script does."""

import json
import os
import shutil
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import tifffile
from PIL import Image
from scenes import Canvas, expose, write
from scipy import ndimage
from tabular import assert_says, graph

COUNTING = """
params: {input: "in/{well}.tif", name: "{well}", least: 0}
nodes:
  raw:     {op: load, path: $input}
  bright:  {op: threshold, in: raw, method: otsu, min: $least, per: plane}
  dots:    {op: label, in: bright, per: plane}
  picture: {op: overlay, in: raw, outlines: dots}
  levels:  {op: stats, in: raw, statistics: [max]}
  out1:    {op: save, in: picture, path: "out/$name.png"}
  out2:    {op: save, in: levels, path: out/levels.csv}
"""


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def all(self, tag, **wanted):
        found = []
        for child in (child for child in self.children if isinstance(child, Element)):
            if child.tag == tag and wanted.items() <= child.attributes.items():
                found.append(child)
            found += child.all(tag, **wanted)
        return found

    @property
    def text(self):
        return "".join(c if isinstance(c, str) else c.text for c in self.children)


class Page(HTMLParser):
    """Reading it checks that every element is closed, and that every link leads somewhere."""

    def __init__(self, path="page.html"):
        super().__init__()
        self.folder, self.open = Path(path).parent, [Element("", {})]
        self.feed(Path(path).read_text(encoding="utf-8"))
        (self.root,) = self.open
        ids = {row.attributes.get("id") for row in self.root.all("tr")}
        for link in self.root.all("a") + self.root.all("img"):
            address = link.attributes.get("href") or link.attributes["src"]
            assert address[1:] in ids if address[0] == "#" else self.file(address).exists()

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, attributes))
        if tag not in ("img", "meta", "link"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)

    def file(self, address):
        return self.folder / unquote(address)

    def column(self, name):
        _, header, *rows = self.root.all("table", id="rows")[0].all("tr")
        at = [cell.text for cell in header.children].index(name)
        return [row.children[min(at, len(row.children) - 1)] for row in rows]

    def texts(self, name):
        return [cell.text for cell in self.column(name)]

    def thumbnail(self, name, row=0):
        source = self.column(name)[row].all("img")[0].attributes["src"]
        return np.asarray(Image.open(self.file(source))).astype(int)

    def plates(self):
        """For each map, the rows that its wells lead to."""
        return [
            {a.attributes["aria-label"]: a.attributes["data-rows"] for a in figure.all("a")}
            for figure in self.root.all("figure")
        ]


def dots(path, count, level=100, planes=1):
    """The level of the background is also Otsu's threshold."""
    image = np.full((planes, 8, 40), level)
    image[:, 3, 1 : 2 * count : 2] = 1000 + count
    write(path, image, "ZYX")


def run(gpipe, *words, text=COUNTING, **options):
    return gpipe("run", graph(text), "--html", "page.html", *words, **options)


def test_a_row_has_its_threshold_count_picture_and_table_cells(gpipe):
    for count, well in enumerate(["A1", "A2", "B10"], 3):
        dots(f"in/{well}.tif", count, level=10 * count)
    run(gpipe)
    page = Page()
    assert page.texts("well") == ["A1", "A2", "B10"]
    assert page.texts("bright") == ["30", "40", "50"]
    assert page.texts("dots") == ["3", "4", "5"]
    assert page.texts("max") == ["1003", "1004", "1005"]
    assert page.column("picture")[2].all("a")[0].attributes["href"] == "out/B10.png"
    assert page.plates() == [{"A1": "0", "A2": "1", "B10": "2"}]
    assert len(page.root.all("details")[0].all("tr")) == 4


def test_the_page_changes_no_output(gpipe):
    dots("in/A1.tif", 3, planes=4)
    gpipe("run", graph(COUNTING))
    before = [Path(name).read_bytes() for name in ("out/A1.png", "out/levels.csv")]
    run(gpipe, "--batch", "1")
    assert [Path(name).read_bytes() for name in ("out/A1.png", "out/levels.csv")] == before
    assert Page().texts("dots") == ["12 3 in each of 4"]


def test_a_threshold_that_is_found_once_is_in_every_row_that_shares_it(gpipe):
    for level, plate in ((20, "p"), (70, "q")):
        dots(f"in/{plate}/control.ref", 2, level)
        for well in ("A1", "A2", "B1"):
            dots(f"in/{plate}/{well}.tif", 1)
    text = """
    nodes:
      raw:     {op: load, path: "in/{plate}/{well}.tif"}
      control: {op: load, path: "in/{plate}/control.ref"}
      bright:  {op: threshold, in: control, method: otsu}
      regions: {op: label, in: bright}
      rows:    {op: measure, in: regions, intensity: [raw]}
      out:     {op: save, in: rows, path: out/rows.csv}
    """
    for words in ([], ["--resume"]):
        run(gpipe, *words, text=text)
        page = Page()
        assert page.texts("bright") == ["20"] * 3 + ["70"] * 3
        assert page.texts("regions") == ["2"] * 6
        assert len(page.plates()) == 2


@pytest.mark.parametrize(
    "pattern, names, plates",
    [
        ("{well}_s{site}", ["b02_s1", "b02_s2", "blank_s1"], [{"B02": "0 1"}]),
        ("{x}", ["r01c02", "r16c24"], [{"A02": "0", "P24": "1"}]),
        ("{row}_{column}", ["A_2", "AF_48"], [{"A2": "0", "AF48": "1"}]),
        ("{day}_{x}", ["1_A1", "1_B1", "2_A1"], [{"A1": "0", "B1": "1"}, {"A1": "2"}]),
        ("{site}", ["s1", "s2"], []),
        ("{well}", ["A0", "A49", "one"], []),
    ],
)
def test_which_names_are_wells(gpipe, pattern, names, plates):
    for name in names:
        dots(f"in/{name}.tif", 1)
    run(gpipe, f"input=in/{pattern}.tif", f"name={pattern}")
    assert Page().plates() == plates


def test_a_pooled_table_joins_the_rows_however_its_wells_are_spelt(gpipe):
    for name, count in (("A01_1", 1), ("A01_2", 4), ("B01_1", 2)):
        dots(f"in/{name}.tif", count)
    Path("layout.csv").write_text("well,drug\nB1,<b>x\nA1,007\nC1,none\n")
    text = f"""{COUNTING}
  layout:  {{op: load, path: layout.csv}}
  wells:   {{op: summarize, in: levels, by: [well], columns: {{top: max(`max`)}}}}
  both:    {{op: join, in: [layout, wells]}}
  out3:    {{op: save, in: both, path: out/wells.csv}}
"""
    run(gpipe, "input=in/{well}_{site}.tif", "name={well}_{site}", text=text)
    assert Page().texts("top") == ["1004", "1004", "1002"]
    assert Page().texts("drug") == ["007", "007", "<b>x"]


def test_a_long_table_shows_its_first_rows(gpipe):
    Path("in.csv").write_text("n\n" + "\n".join(map(str, range(5000))))
    run(gpipe, text="nodes: {a: {op: load, path: in.csv}, b: {op: save, in: a, path: out.csv}}")
    (table,) = Page().root.all("details")
    assert "first 10 rows" in table.text and len(table.all("td")) == 10


def test_names_stay_text_and_links_hold(gpipe):
    names = ["<i>&amp;\"'", "a b#c?%41", "bell\a", os.fsdecode(b"caf\xe9"), "x:y"]
    for name in names:
        dots(f"in/{name}.tif", 1)
    run(gpipe)
    os.rename(os.fsdecode(b"out/caf\xe9.png"), "out/caf\ufffd.png")  # as `unquote` spells it
    assert Page().texts("well") == [*names[:2], "bell\ufffd", "café", "x:y"]


def test_links_are_relative_and_go_through_a_linked_folder(gpipe):
    dots("in/A1.tif", 1)
    Path("far/away/results").mkdir(parents=True)
    os.symlink("far/away/results", "out")
    for path, link in (("a/b/p.html", "../../out/A1.png"), ("out/p.html", "A1.png")):
        gpipe("run", graph(COUNTING), "--html", path)
        assert Page(path).column("picture")[0].all("a")[0].attributes["href"] == link


def test_thumbnails_of_dumps_are_stretched(gpipe):
    ramp = np.tile(np.linspace(-1e30, 1e30, 1500, dtype="f4"), (2, 700, 1))
    ramp[0, :9], ramp[1] = np.nan, 5
    tifffile.imwrite("a.tif", ramp, imagej=True, metadata={"axes": "CYX"})
    text = """
    nodes:
      raw:   {op: load, path: a.tif}
      one:   {op: select, in: raw, c: 0}
      right: {op: threshold, in: one, value: 0}
      part:  {op: label, in: right}
      rows:  {op: stats, in: part}
      out:   {op: save, in: raw, path: b.tif}
    """
    run(gpipe, "--dump", "raw,part,rows", text=text)
    page = Page()
    raw, part = page.thumbnail("raw"), page.thumbnail("part")
    assert raw.shape == (234, 1000)
    np.testing.assert_allclose(raw[100, :490], np.linspace(0, 255, 500)[:490], atol=4)
    assert part[100, :240].max() < 5 and part[100, 260:].min() > 50
    assert page.texts("count") == ["1"]


def test_a_later_page_keeps_the_thumbnails_that_still_hold_and_removes_the_rest(gpipe):
    for well in ("A1", "A2"):
        dots(f"in/{well}.tif", 1)
    run(gpipe)
    Path("page_thumbnails/mine.jpg").touch()
    before = {path: path.stat().st_mtime_ns for path in Path("page_thumbnails").iterdir()}
    dots("in/A2.tif", 7)
    run(gpipe, "--resume")
    after = {path: path.stat().st_mtime_ns for path in Path("page_thumbnails").iterdir()}
    assert len(after) == 3 and len(before.items() & after.items()) == 2
    assert Page().texts("dots") == ["1", "7"]


def test_a_skipped_data_set_keeps_its_warning(gpipe):
    dots("in/A1.tif", 2)
    text = COUNTING + "  out3: {op: save, in: raw, path: 'out/{well}.tif', dtype: uint8}"
    run(gpipe, text=text)
    assert "clipped" not in run(gpipe, "--resume", text=text).stderr
    assert "2 samples were clipped" in Page().texts("Warnings")[0]


def test_a_failure_before_the_start_replaces_an_earlier_page_but_no_other_file(gpipe):
    dots("in/A1.tif", 1)
    run(gpipe)
    shutil.rmtree("in")
    run(gpipe, status=1)
    assert "Failed" in Page().root.text and "in/{well}.tif" in Page().root.all("section")[0].text
    Path("page.html").write_text("mine")
    run(gpipe, status=1)
    assert Path("page.html").read_text() == "mine"


def test_a_run_that_stopped_shows_no_table_of_an_earlier_one(gpipe):
    for well in ("A1", "A2", "A3"):
        dots(f"in/{well}.tif", 1)
    run(gpipe)
    os.truncate("in/A2.tif", 300)
    run(gpipe, "--threads", "1", status=1)
    page = Page()
    assert not page.root.all("details")
    done, failed, waiting = page.texts("dots")
    assert done == "1" and "in/A2.tif" in failed and waiting == "Not started"


def test_a_shard_shows_only_its_own(gpipe):
    for well in ("A1", "A2", "B1", "B2"):
        dots(f"in/{well}.tif", 1)
    run(gpipe, "--shard", "1/2")
    assert Page().texts("well") == ["A2", "B2"] and "No data set" not in Page().root.text


@pytest.mark.parametrize(
    "path, status, says",
    [
        ("g.yaml", 2, "also an input"),
        ("out/levels.csv", 2, "also written"),
        ("/dev/null", 2, "a file in a folder"),
        ("taken.html", 1, "which is no folder"),
    ],
)
def test_a_bad_path_costs_no_work(gpipe, path, status, says):
    dots("in/A1.tif", 1)
    Path("taken_thumbnails").touch()
    assert_says(gpipe("run", graph(COUNTING), "--html", path, status=status), says)
    assert not Path("out/A1.png").exists() and Path("g.yaml").read_text() == COUNTING


def test_a_sweep_has_a_line_for_each_data_set_and_a_card_for_each_value(gpipe):
    dots("in/A1.tif", 2)
    dots("in/B1.tif", 5)
    run(gpipe, "--sweep", "least=1003,0")
    page = Page()
    assert [line.text for line in page.root.all("h3")] == ["well=A1", "well=B1"]
    assert [card.text for card in page.root.all("h4")] == ["least=1003", "least=0"] * 2
    assert page.texts("dots") == ["0", "5", "2", "5"]
    assert len(page.plates()) == 2


def test_plate_qc_names_every_bad_well(gpipe, source):
    rng, canvas = np.random.default_rng(1), Canvas(72, 72)
    for well in (f"{row}{column:02}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)):
        places = canvas.scatter(rng, 0 if well == "H15" else rng.integers(3, 9), 24)
        light = canvas.disks(places, 8, rng.uniform(500, 2000) * (10 if well == "K03" else 1))
        light = ndimage.gaussian_filter(light, 3 if well == "D07" else 1)
        write(f"plate/{well}.tif", np.minimum(expose(rng, light + 50), 4095))
    os.remove("plate/M20.tif")
    os.truncate("plate/B21.tif", 5000)
    words = ["--html", "page.html", "--keep-going", "radius=12"]
    gpipe("run", source / "graphs/plate_qc.yaml", *words, status=1)
    page = Page()
    verdicts = dict(zip(page.texts("well"), page.texts("verdict"), strict=True))
    assert "truncated" in verdicts.pop("B21") and "No data set for M20" in page.root.text
    bad = {well: verdict for well, verdict in verdicts.items() if verdict != "ok"}
    assert bad == {"D07": "blurred", "H15": "empty", "K03": "saturated"}


def test_the_sample_plate_has_three_bad_wells(gpipe, source):
    gpipe("sample", "plate/{well}.tif", "--pages", "1", "--size", "256")
    gpipe("run", source / "graphs/plate_qc.yaml", "--html", "page.html")
    verdicts = zip(Page().texts("well"), Page().texts("verdict"), strict=True)
    bad = {well: verdict for well, verdict in verdicts if verdict != "ok"}
    assert bad == {"C04": "empty", "E09": "saturated", "F03": "blurred"}


def test_labels_that_data_sets_share_are_counted_once_for_all(gpipe):
    dots("regions.ref", 5)
    for well in ("A1", "A2", "B1"):
        dots(f"in/{well}.tif", 1)
    text = """
    nodes:
      raw:     {op: load, path: "in/{well}.tif"}
      drawn:   {op: load, path: regions.ref}
      inside:  {op: threshold, in: drawn, value: 500}
      regions: {op: label, in: inside}
      rows:    {op: measure, in: regions, intensity: [raw]}
      out:     {op: save, in: rows, path: out/rows.csv}
    """
    run(gpipe, "--report", "with.json", text=text)
    assert Page().texts("regions") == ["5", "5", "5"]
    gpipe("run", graph(text), "--report", "without.json")
    with_page, without = (json.loads(Path(f"{n}.json").read_text()) for n in ("with", "without"))
    assert with_page["planes_read"] == without["planes_read"]


def test_the_graph_files_warnings_are_on_the_page(gpipe):
    dots("in/A1.tif", 1)
    said = run(gpipe, text=COUNTING + "  idle: {op: blur, in: raw, sigma: 1}\n").stderr
    assert "idle" in said
    assert any("idle" in p.text for p in Page().root.all("p", **{"class": "warning"}))


def test_a_sweep_that_cannot_start_replaces_the_page(gpipe):
    dots("in/A1.tif", 1)
    run(gpipe)
    run(gpipe, "name=one", "--sweep", "input=in/A1.tif,absent.tif", status=1)
    assert any("absent.tif" in p.text for p in Page().root.all("p", **{"class": "error"}))


def test_a_picture_too_large_for_a_threads_share_still_gets_its_thumbnail(gpipe):
    write("in/A1.tif", np.arange(600 * 700).reshape(1, 600, 700) % 1000, "ZYX")
    run(gpipe, "--memory", "16M", "--threads", "16")
    assert Page().thumbnail("picture").shape == (300, 350, 3)
