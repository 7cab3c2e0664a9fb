"""The entry point behind quickstart, test and with-ollama."""

import sys

from provision.commands import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
