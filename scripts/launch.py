"""The entry point behind the scripts beside it."""

import sys

from provision.commands import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
