"""For `torchrun -m trainer`, and for the window."""

import sys

from trainer.cli import main

if __name__ == "__main__":
    sys.exit(main())
