"""Stand-ins for `crontab`, `systemctl` and `launchctl`, which keep their state beside themselves."""

_HEAD = """#!/bin/sh
PATH=/usr/bin:/bin; cd "$(dirname "$0")"; echo "${0##*/} $*" >> calls
if [ -e "${0##*/}.refuses" ]; then echo "you are not allowed" >&2; exit 1; fi
"""
_CRONTAB = """case "$1" in
-l) cat table 2>/dev/null || { echo "no crontab for you" >&2; exit 1; } ;;
-) cat > table ;;
*) exit 64 ;;
esac
"""


class Machine:
    def __init__(self, folder):
        self.folder, self.table = folder, folder / "table"
        folder.mkdir()
        for name, body in {"crontab": _CRONTAB, "systemctl": "", "launchctl": ""}.items():
            (folder / name).write_text(_HEAD + body)
            (folder / name).chmod(0o700)

    def refuse(self, program):
        (self.folder / f"{program}.refuses").touch()

    @property
    def calls(self):
        path = self.folder / "calls"
        return path.read_text().splitlines() if path.exists() else []
