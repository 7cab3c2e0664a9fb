"""Putting patterns and skills into a home without a session."""

import json
import time

from contemplative_agent.home.files import digest
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source


def add_theme(agent, topic, size=3, days=1, authors=1):
    """Patterns that cluster together, and with no others, under the scripted embedder. Returns their ids."""
    shared = " ".join(f"{topic}{letter}" for letter in "abcdefgh")
    ids = []
    with agent.workspace() as workspace:
        store = PatternStore(workspace.db)
        for _ in range(size):
            number = store.live_count()
            text = f"{shared} own{number}x own{number}y own{number}z"
            at = agent.clock.now() - (number % days) * 86400
            source = Source(f"episode-{number}", f"author{number % authors}", "thread", at)
            store.add(Pattern(digest(text)[:12], text, "chat", "test", at), [source])
            ids.append(digest(text)[:12])
    return ids


def add_skill(agent, name, description, body):
    path = agent.home / "skills" / f"{name}.md"
    path.write_text(f"---\nname: {name}\ndescription: {description}\n---\n\n# {name}\n\n{body}\n")
    return path


def clear_skills(agent):
    for path in (agent.home / "skills").iterdir():
        path.unlink()


def add_choices(agent, times, chosen, offered=()):
    """Record that the model chose these skills for so many actions."""
    paths = [json.dumps([f"skills/{name}.md" for name in names]) for names in ((*chosen, *offered), chosen)]
    with agent.workspace() as workspace, workspace.db.transaction():
        for _ in range(times):
            agent.clock.sleep(1)
            workspace.db.run(
                "INSERT INTO skill_choices VALUES (hex(randomblob(8)), ?, 'chosen', ?, ?)", agent.clock.now(), *paths
            )


def shown(agent):
    """Every waiting item in full."""
    return [agent("inbox", "show", item["id"], "--json").json for item in agent.inbox()]


def kill_at_call(agent, purpose, number, *command):
    """Run a command as a process, and kill -9 it while that model call of this purpose is under way."""
    earlier = len(agent.ollama.of(purpose))

    def strike(call):
        if len(agent.ollama.of(purpose)) - earlier == number:
            process.kill()
            while process.poll() is None:
                time.sleep(0.01)

    agent.ollama.script[purpose] = strike
    process = agent.spawn(*command)
    _, err = process.communicate(timeout=60)
    assert process.returncode == -9, err
    del agent.ollama.script[purpose]
