"""`scripts/bench peers ROW...` races Finetile against its peers; see README.md."""

import os
import sys
from pathlib import Path

if len(sys.argv) == 1:
    print("skipped: it installs other compilers and is long. See `scripts/bench peers --help`.")
else:
    start = str(Path(__file__).with_name("start"))
    os.execv(start, [start, *sys.argv[1:]])
