"""What the agent answers, laid before the model. Sessions and rehearsals share it."""

from collections.abc import Sequence
from typing import Protocol

from contemplative_agent.social.outbox import Voice

CONTEXT_CHARS = 1_500


class Wrap(Protocol):
    def __call__(self, label: str, text: str, limit: int, *, complete: bool = True) -> str: ...


def lay_out(wrap: Wrap, kind: str, posts: Sequence[Voice], thread: Sequence[Voice], limit: int) -> str:
    """The text that is answered gets `limit` characters, and each that surrounds it no more than `CONTEXT_CHARS`."""

    def show(label: str, voice: Voice, chars: int) -> str:
        text = voice.text and f"{voice.author or 'Someone'} wrote:\n{voice.text}"
        return wrap(label, text, min(chars, limit), complete=voice.complete)

    parts = [show("Post", voice, limit if kind == "comment" else CONTEXT_CHARS) for voice in posts]
    parts += [show("Earlier comment", voice, CONTEXT_CHARS) for voice in thread[:-1]]
    parts += [show("Comment addressed to you", voice, limit) for voice in thread[-1:]]
    return "\n\n".join(filter(None, parts))
