"""`python -m latentd`."""

import sys

from latentd.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
