"""`python -m gcbackend`."""

import sys

from gcbackend.cli import main

if __name__ == "__main__":
    sys.exit(main())
