"""The log as a sequence of what the agent wrote and what came back."""

from collections.abc import Iterable

from contemplative_agent.memory.episodes import Episode

ACTIONS = ("comment", "reply", "post")
OUTCOMES = ("silence", "one answer", "a new voice", "several answers")
PREFERENCES = (0.0, 0.2, 0.5, 1.0)
"""Log-preferences over the outcomes."""

Step = tuple[int, int]
"""An action and its outcome, by their places above."""


def _answerer(episode: Episode) -> str | None:
    """2.x logs an answer as it is received. This program logs it with its own reply."""
    if episode.type == "interaction" and episode.text("direction") == "received":
        return episode.text("agent_name").casefold()
    if episode.native and episode.type == "activity" and episode.text("action") == "reply":
        return episode.text("target_agent").casefold()
    return None


def steps_of(episodes: Iterable[Episode]) -> list[Step]:
    """An answer is credited to the agent's latest text in the same thread."""
    texts: list[tuple[int, list[bool]]] = []
    threads: dict[str, list[list[bool]]] = {}
    voices: set[str] = set()
    replied_to = None
    for episode in sorted(episodes, key=lambda episode: episode.at):
        thread = episode.text("post_id")
        earlier = threads.setdefault(thread, []) if thread else []
        if (name := _answerer(episode)) is not None:
            # 2.x may log what it received just after the reply to it, which cannot be what drew it.
            late = not episode.native and replied_to == (thread, name, True)
            if candidates := earlier[:-1] if late else earlier:
                candidates[-1].append(name not in voices)
            voices.add(name)
            replied_to = None if late else (thread, name, False)
        if episode.type == "activity" and (action := episode.text("action")) in ACTIONS:
            texts.append((ACTIONS.index(action), []))
            earlier.append(texts[-1][1])
            target = (thread, episode.text("target_agent").casefold())
            replied_to = (*target, True) if action == "reply" and replied_to != (*target, False) else None
    return [(action, 3 if len(answers) > 1 else 1 + answers[0] if answers else 0) for action, answers in texts]
