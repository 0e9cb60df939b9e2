"""Image analysis for microscopy, on a GPU or the CPU, with the same bits on both.

    graph = gpipe.Graph("nuclei.yaml", sigma=1.5)
    result = graph.run({"raw": array}, outputs=["nuclei", "table"])

`gpipe nodes`, in a shell, lists the operations that a graph can use.
"""

from ._errors import GraphError, RunError, Warning
from ._files import read, write
from ._graph import Graph
from ._image import Image
from ._library import library as _c
from ._result import Result

__all__ = ["Graph", "GraphError", "Image", "Result", "RunError", "Warning", "read", "write"]
__version__: str = _c.gpipe_version().decode()

# So that tracebacks and pickles show the names that stay.
for _public in (Graph, GraphError, Image, Result, RunError, Warning, read, write):
    _public.__module__ = __name__
