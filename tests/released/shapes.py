"""Run every command that takes --json on homes with content, and describe the keys and types of what it prints."""

import json

from tests.assistant.driver import Assistant, call
from tests.fixtures.make import live_a_little, talk_a_little
from tests.operations.machine import Machine
from tests.support.ollama import prose
from tests.support.vendors import ScriptedVendor

TYPES = {dict: "object", list: "list", str: "text", int: "number", float: "number", bool: "boolean", type(None): "null"}


def paths(value, path="$"):
    yield f"{path} {TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from paths(inner, f"{path}[]")


def lost(released, today):
    """The released keys that are gone or have another type. One that was null may hold anything."""
    present = {line.rpartition(" ")[0] for line in today}
    kept = {*today, *(f"{path} null" for path in present)}
    return [line for line in released if line not in kept]


def agent_outputs(agent):
    def run(command, *arguments):
        return command, agent(*command.split(), *arguments, "--json").json

    agent.env["PATH"] = str(Machine(agent.home.parent / "bin").folder)
    live_a_little(agent)
    agent.ollama.script["distill"] = lambda _: {
        "observations": [f"I noticed {prose('theme')} {prose(len(agent.ollama.calls), 4)}"]
    }
    agent.add_posts(4)
    yield run("run", "--once", "--no-pacing", "--auto")
    yield run("distill", "--dry-run")
    yield run("distill")
    for command in ("insight", "rules-distill", "distill-identity", "amend-constitution"):
        yield run(command, "--stage")
    for command in ("skill-stocktake", "rules-stocktake"):
        yield run(command, "--stage")
    for item in agent.inbox():
        yield run("inbox show", item["id"])
    yield run("rehearse", next(item["id"] for item in agent.inbox() if item["kind"] == "identity"))
    yield run("install-schedule", "--backend", "cron")
    for command in ("init", "status", "inbox", "history", "pin", "verify", "replay", "generate-report", "meditate"):
        yield run(command)
    yield "doctor", agent("doctor", "--json", code=None).json
    yield run("install-schedule", "--uninstall")
    yield run("report", "--patterns", "--skill-selection", "--outcomes", "--echo")
    # The clock stands still, so the snapshots are listed in no fixed order, and only some replay to a proposal.
    yield run("replay", next(name for name in agent("replay", "--json").json if name.startswith("amend")))
    yield run("compare", agent.home / "identity.md", agent.home / "constitution" / "contemplative.md")
    yield run("why", "identity.md")
    yield run("patterns search", "noticed")
    yield run("patterns view", "self_reflection")
    yield run("patterns export")
    yield run("forget", "--list")
    yield run("forget", "--author", "author1", "--yes")
    yield run("forget", "--undo", "author1", "--yes")
    yield run("export", "exported")
    yield run("export", "soul", "--soul")
    yield run("backup", "backup.tar.gz")
    yield run("restore", "backup.tar.gz", "--home", "restored")
    yield run("fork", agent.home, "twin")
    yield run("dialogue", agent.home, "twin", "--seed", "What is a tide?", "--turns", 1)
    (agent.home.parent / "trial.yaml").write_text("arms: [stoic, cynic]\nseeds: [Why]\nrounds: 1\nrepeats: 1\n")
    yield run("experiment", "trial.yaml", "--dry-run")
    yield run("migrate")
    del agent.env["MOLTBOOK_API_KEY"]
    yield run("register", "--name", "finch", "--home", "twin")


def assistant_outputs(desk):
    def run(command, *arguments):
        return command, json.loads(desk.run(*command.split(), *arguments, "--json").out)

    talk_a_little(desk)
    desk.script += [call("memory_save", text="The tests take a minute.", zone="work"), "Saved."]
    yield run("ask", "Go.")
    desk.script += ["[GOAL_COMPLETE]", "[GOAL_COMPLETE]"]
    yield run("agent", "Rest.")
    yield run("memory add", "I keep bees.")
    yield run("memory search", "bees")
    yield run("memory delete", run("memory list")[1][0]["id"], "--yes")
    yield run("skills show", "brief")
    for command in (
        "memory list",
        "memory history",
        "skills",
        "skills list",
        "skills history",
        "review",
        "review list",
    ):
        yield run(command)


def describe(agent):
    shapes = {}
    with ScriptedVendor().serve() as vendor:
        desk = Assistant(agent.home.parent, vendor)
        programs = {"contemplative-agent": agent_outputs(agent), "self-agent": assistant_outputs(desk)}
        for program, outputs in programs.items():
            for command, output in outputs:
                shapes.setdefault(f"{program} {command}", set()).update(paths(output))
    return {command: sorted(lines) for command, lines in shapes.items()}
