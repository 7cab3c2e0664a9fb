"""`@path` in what the user types."""

import os
import re
from collections.abc import Callable

from self_agent.tools.base import ToolEnvironment

MAX_MENTIONS = 20
_MENTION = re.compile(r"""(?<![A-Za-z0-9_@./`-])@(?:"([^"\n]{1,300})"|([^\s@]{1,300}))""")
_LIKE_A_FILE = re.compile(r"[\w./~-]+\.[a-z]{1,4}(?![\w(.])")


def mentioned(said: str, place: ToolEnvironment, notice: Callable[[str], None]) -> list[str]:
    """The files and folders that exist. Punctuation may follow one, or words of a script that has no spaces."""
    found = []
    for quoted, word in _MENTION.findall(said)[:MAX_MENTIONS]:
        ends = (at for at in range(len(word), 0, -1) if not re.match(r"[A-Za-z0-9_/-]|\.\w", word[at:]))
        forms = [quoted] if quoted else [word[:at] for at in ends]
        if path := next((form for form in forms if os.path.lexists(place.given(form))), ""):
            found.append(path)
        elif quoted or _LIKE_A_FILE.match(word):
            notice(f"There is no file {quoted or word}, so nothing is attached for it.")
    return list(dict.fromkeys(found))
