class GraphError(ValueError):
    """A graph or a call that is wrong, or does not fit its inputs: the command's status 2."""


class RunError(RuntimeError):
    """A missing or damaged file, or an I/O, memory or device failure: the command's status 1."""


class Warning(UserWarning):
    """What the command would print as a warning."""
