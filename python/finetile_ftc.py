"""The `ftc` command of a wheel. It is outside the package, whose import would load LLVM."""

import os
import signal
import sys


def main() -> None:
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:  # by Python, and so by what it runs
        signal.signal(ignored, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "finetile", "ftc")
    os.execv(program, [program, *sys.argv[1:]])
