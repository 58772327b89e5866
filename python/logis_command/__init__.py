"""Starts the `logis` command. It is apart from the package `logis`, which takes a second to import."""

import os
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    pyarrow = find_spec("pyarrow")
    if pyarrow is None or pyarrow.origin is None:
        sys.exit("logis: error: the command takes Apache Arrow from pyarrow, which is not installed")
    folders = [os.path.dirname(pyarrow.origin), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # which Python ignores, and the command would inherit
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "logis")
    os.execve(program, ["logis", *sys.argv[1:]], os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(folders)})
