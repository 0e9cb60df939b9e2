"""The manual's examples for napari and dask.distributed, each after the page's first steps."""

import textwrap

from test_manual import TOP, blocks_of, run_as_a_reader

FIRST, *REST = blocks_of(TOP / "docs/python.md")


def block_with(words):
    (block,) = [block for block in REST if words in block]
    return block


def test_a_slider_changes_the_labels():
    check = """
        tune.radius.value = 40
        for sigma in (1.0, 6.0):
            tune.sigma.value = sigma
            want = gpipe.Graph("graphs/nuclei.yaml", sigma=sigma).run({"raw": image}, ["nuclei"])
            assert (layer.data == want["nuclei"].squeeze()).all()
        assert (layer.data != result["nuclei"].squeeze()).any()
        viewer.screenshot("napari.png", canvas_only=False)
    """
    run_as_a_reader(FIRST + block_with("import napari") + textwrap.dedent(check))


def test_a_cluster_gives_what_one_process_gives():
    check = """
        whole = gpipe.read("sample.ome.zarr")
        assert (smooth.swapaxes(0, 1) == blur.run({"raw": whole}, ["soft"])["soft"]).all()
        batch = gpipe.Graph("graphs/nuclei.yaml", input="sample_plate/{well}.tif", marker_channel=0)
        rows = pandas.DataFrame(batch.run(outputs=["table"])["table"])
        assert len(rows) > 1000 and len(rows) == len(plate)
        assert rows.groupby("well").area.sum().equals(plate.groupby("well").area.sum())
    """
    blocks = "".join(block for block in REST if "dask." in block)
    code = FIRST + blocks + textwrap.dedent(check)
    run_as_a_reader('if __name__ == "__main__":\n' + textwrap.indent(code, "    "))
