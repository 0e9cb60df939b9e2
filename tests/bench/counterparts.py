"""The section that times the nodes for objects, pictures and movies beside cuCIM and CuPy."""

import sys

import package
from results import ratio
from setting import HERE, Setting

# By the name that peer_cucim.py knows: the node, and what that script does in its place.
REPLAYED = {
    "expand 3": ("{op: expand, in: objects, distance: 3}", "`expand_labels`"),
    "expand 10": ("{op: expand, in: objects, distance: 10}", "`expand_labels`"),
    "shrink 3": ("{op: shrink, in: objects, distance: 3}", "`minimum_filter`, `maximum_filter`"),
    "mask": ("{op: mask, in: raw, inside: objects}", "`where`"),
    "skeleton": ("{op: skeleton, in: mask}", "`thin`"),
    "split": ("{op: split, in: mask}", ""),
    "maxima prominence": (
        "{op: maxima, in: raw, prominence: 300, above: 1500}",
        "`h_maxima`, `label`",
    ),
    "threshold mask": (
        "{op: threshold, in: raw, method: otsu, per: plane, mask: mask}",
        "`threshold_otsu`",
    ),
    "measure": ("{op: measure, in: objects, intensity: [raw]}", "`regionprops_table`"),
    "measure median": (
        "{op: measure, in: objects, intensity: [raw], statistics: [median]}",
        "`ndimage.median`",
    ),
    "measure length": ("{op: measure, in: objects, length: true}", ""),
    "measure parent": (
        "{op: measure, in: objects, parent: objects}",
        "`regionprops_table`, indexing",
    ),
    "stats median": ("{op: stats, in: raw, statistics: [median]}", "`median`, or `bincount`"),
    "stats mask": ("{op: stats, in: raw, mask: mask}", "Reductions"),
    "colocalize": (
        "{op: colocalize, in: [raw, bytes], masks: [mask, mask]}",
        "`pearson_corr_coeff`, `manders_coloc_coeff`",
    ),
    "project median": ("{op: project, in: raw, over: z, method: median}", "`median`"),
    "project p90": ("{op: project, in: raw, over: z, method: p90}", "`percentile`"),
    "overlay": ("{op: overlay, in: raw, outlines: objects}", "`find_boundaries`, `bincount`"),
    "overlay numbers": ("{op: overlay, in: raw, outlines: objects, numbers: true}", ""),
    "composite": ("{op: composite, in: raw, colors: green}", "`bincount`, a fused kernel"),
    "composite range": (
        "{op: composite, in: raw, colors: green, range: [100, 3000]}",
        "A fused kernel",
    ),
}
# Those of calls.py, which need frames, colours, a table or several launches.
CALLED = {
    "separate_stains": "`separate_stains`",
    "project best": "`argmax`, `take_along_axis`",
    "median 5 along T": "`median_filter`",
    "mean 5 along T": "`uniform_filter1d`",
    "drift": "`phase_cross_correlation`, to a tenth",
    "shift": "`ndimage.shift`",
    "paint": "`map_array`, or indexing",
    "filter_objects table": "Indexing, `where`",
    "track": "",
}


def counterparts(s: Setting) -> None:
    stack = s.square(32, 2048)
    source, peer = s.make(stack), s.peer("cuCIM")
    replays = s.time_nodes(stack, [node for node, _ in REPLAYED.values()], "--backend", "cuda")
    calls = {}
    if package.find(s) and s.has("calls.py", "cupy", "scipy", "tifffile"):
        calls = s.figures("calls.py", [sys.executable, HERE / "calls.py", source])
    s.compile_kernels(peer, "operations", source)
    theirs = s.figures("cuCIM", [*peer, "operations", source]) if peer else {}
    table = s.section.table(
        "cucim",
        f"µs a page, {stack} uint16",
        *("Operation", "Timed as", "gpipe", "Counterpart", "Its time", "Times gpipe"),
    )
    rows = [(name, "replay", replays.get(node), other) for name, (node, other) in REPLAYED.items()]
    rows += [(name, "call", calls.get(name), other) for name, other in CALLED.items()]
    for name, how, ours, other in rows:
        if other:
            table.add(name, how, ours, other, theirs.get(name), ratio(theirs.get(name), ours))
        else:
            table.add(name, how, ours, "", "", "")
