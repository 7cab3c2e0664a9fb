"""The child process of `grep`. A regular expression that runs away can only be stopped from outside."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 10 << 20
WIDTH = 300


def scan(pattern: str, flags: int, files: list[str], room: int) -> None:
    from contemplative_agent.home.files import decode_unless_binary

    wanted, skipped = re.compile(pattern, flags), 0
    for name in files:
        with suppress(OSError):
            if Path(name).stat().st_size > MAX_BYTES:
                skipped += 1
                continue
            if (text := decode_unless_binary(Path(name).read_bytes())) is None:
                continue
            for number, line in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
                if match := wanted.search(line):
                    start = max(0, match.start() - WIDTH // 2) if len(line) > WIDTH else 0
                    shown = f"{name}:{number}:{line[start : start + WIDTH]}"
                    if (room := room - len(shown) - 1) < 0:
                        print("[There are more matches. Narrow the search.]")
                        return
                    print(shown, flush=True)
    if skipped:
        print(f"[Files over {MAX_BYTES >> 20} MB that were not searched: {skipped}]")


if __name__ == "__main__":
    sys.path.append(sys.argv[1])  # it runs isolated, so that nothing is imported from the working folder
    scan(**json.load(sys.stdin))
