"""`dialogue` between two homes that a person names."""

from collections.abc import Generator
from pathlib import Path

from contemplative_agent.adapters.dialogue.host import Turn, converse
from contemplative_agent.adapters.dialogue.wire import checked_seed
from contemplative_agent.experiments.homes import Lab
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.keys import held_keys
from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.text import one_line


def talk(
    lab: Lab, paths: tuple[Path, Path], seed: str, turns: int, timeout: float | None, flags: tuple[str, ...]
) -> Generator[Turn, None, None]:
    homes = [lab.existing(path) for path in paths]
    if homes[0].root.samefile(homes[1].root):
        cure = f"For a twin, make a copy: contemplative-agent fork {paths[0]} NEW_HOME"
        raise UsageError(f"Both sides are the home {homes[0].root}.", cure)
    for home in homes:
        lab.refuse_live(home)
        seed = checked_seed(Secrets(held_keys(home, lab.environ, lab.cwd)).redact(checked_seed(seed)))
    labels = [one_line(home.root.name, 40) for home in homes]
    if labels[0] == labels[1]:
        labels = [f"{labels[0]} (A)", f"{labels[1]} (B)"]
    sides = [lab.side(label, home, timeout, flags) for label, home in zip(labels, homes, strict=True)]
    yield from converse(sides, seed, turns, lab.environ, lab.cwd, lab.say)
