"""The start of each installed program. Its own file name says which it is."""

import multiprocessing
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    # A program with no console has no streams, and libraries write to them all the same.
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    sys.stderr = sys.stderr or sys.stdout
    multiprocessing.freeze_support()  # the trainer's data loaders start this program again
    if Path(sys.executable).stem == "drviewer-train":
        from trainer.cli import main
    else:
        from drviewer.cli import main

        if sys.platform == "linux":  # or the browser that opens a report would load our copies of its libraries
            os.environ["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH_ORIG", "")
    sys.exit(main())
