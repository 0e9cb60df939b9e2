"""The `gpipe` command."""

import ctypes
import os
import signal
import sys

from ._library import library


def main() -> int:
    # Python has changed these two, and the command is to end as the program of that name does.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = [b"gpipe", *map(os.fsencode, sys.argv[1:])]
    return int(library.gpipe_main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words)))


if __name__ == "__main__":
    sys.exit(main())
