"""What passes between the peers: JSON lines of `{"turn", "content"}`, then `{"type": "stop"}`."""

import json
from dataclasses import dataclass

from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.text import inert

MAX_LINE_BYTES = 16 << 10
MAX_CHARS = 2000  # at four bytes each, they fit a line
STOP = b'{"type": "stop"}\n'


class DialogueError(AgentError):
    reason = "dialogue"


@dataclass(frozen=True)
class PeerMessage:
    turn: int
    """0 for the seed. Each side counts its own answers from 1."""
    content: str

    def encode(self) -> bytes:
        return json.dumps(vars(self), ensure_ascii=False).encode() + b"\n"


def decode(line: bytes, sender: str) -> PeerMessage | None:
    """None for a stop."""
    try:
        record = json.loads(line) if len(line) <= MAX_LINE_BYTES else None
    except (ValueError, RecursionError):
        record = None
    match record:
        case {"type": "stop"}:
            return None
        case {"turn": int(turn), "content": str(content)} if inert(content).strip():
            return PeerMessage(turn, inert(content))
    cure = f'A message is one JSON line of at most {MAX_LINE_BYTES:,} bytes, with "turn" and "content".'
    raise DialogueError(f"{sender} sent something that is not a message.", cure)


def checked_seed(text: str) -> str:
    if not 0 < len(seed := inert(text).strip()) <= MAX_CHARS:
        raise UsageError(f"The seed has {len(seed):,} characters.", f"Give it 1 to {MAX_CHARS:,}.")
    return seed
