"""The one wrapper through which outside text enters a prompt.

Its marks are prose. Small models take a tag for the format of the conversation, and open their answers with one.
"""

import re
import secrets

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.text import inert
from contemplative_agent.llm.prompts import Prompts

_OPENING = re.compile(r"<(?=[^\s\d=-])")
_CLOSING = re.compile(r"(?<=[|｜])>")
_BRACKETED = re.compile(r"\[(/?(?:INST|SYS|[A-Z]+_[A-Z_]+|THINK|ARGS|gMASK))\]")
_FORGED_MARK = re.compile(r"(?i)(?<=outside)-(?=[0-9a-f])")
WRAPPER_ECHOES = ("End of outside-", "<outside-", "</outside-")
"""Stop sequences for a model that goes on to copy the wrapper. An owner's edited wrapper may still have tags."""


def neutralise(text: str) -> str:
    """Disarm chat-template tokens. Their brackets are swapped, not removed, since removing one token can
    join the halves of another."""
    return _BRACKETED.sub(r"(\1)", _CLOSING.sub("›", _OPENING.sub("‹", inert(text))))


def new_nonce() -> str:
    return secrets.token_hex(8)


class Wrapper:
    def __init__(self, prompts: Prompts, log: CallLog) -> None:
        self._prompts = prompts
        probe = prompts.render("outside", nonce="\1", label="", extent="", text="\2")
        if not re.search("\1.*\2.*\1", probe, re.DOTALL):
            raise UsageError(
                f"{prompts.folder / 'outside.md'} must have {{nonce}} both before and after {{text}}.",
                "Mend it, or delete the file to get the default back.",
            )
        self._log = log
        log.record("decision", "outside_text", "guard_active")

    def __call__(self, label: str, text: str, limit: int, *, complete: bool = True, nonce: str = "") -> str:
        """`label` is ours; all else about the text, its author's name included, belongs in `text`.

        Only a reading or a choice from a list may use one `nonce` many times: no text that could reveal it comes of it.
        """
        text = inert(text)  # first, so that invisible characters use up none of the limit
        if not text.strip():
            return ""
        shown = text[:limit]
        if (safe := _FORGED_MARK.sub(" ", neutralise(shown))) != shown:
            self._log.record("decision", "outside_text", "neutralised")
        extent = "complete" if complete and len(text) <= limit else "cut short"
        return self._prompts.render("outside", nonce=nonce or new_nonce(), label=label, extent=extent, text=safe)
