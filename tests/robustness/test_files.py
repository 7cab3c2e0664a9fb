"""Every file that people edit or bring, through the real commands. Each home's path has a space and an accent."""

import io
import json
import os
import re
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest

from contemplative_agent.cli.context import Context
from contemplative_agent.cli.main import main
from contemplative_agent.home.clock import SystemClock
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Proposal
from self_agent import cli as assistant
from self_agent.context import AssistantContext
from tests.assistant.driver import Assistant
from tests.robustness.capped import capped
from tests.robustness.forms import FORMS
from tests.support.learned import add_theme
from tests.support.vendors import ScriptedVendor

CYCLE = ("run", "--once", "--no-pacing", "--auto")
HUGE = 4 << 30  # stands for a sparse file of that many bytes
TOO_LARGE = (HUGE, "is larger than the limit")
LATIN_1 = ("\n\n# café\n".encode("latin-1"), "line 3, is not UTF-8")
LATIN_1_VALUE = (LATIN_1[0], "is not UTF-8 or UTF-16 (line 3)")
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
YAML_BOMBS = [
    (LAUGHS, "uses YAML aliases"),
    ("a: " + "[" * 200_000, " nest"),
    ("a:\n" + "- " * 21, "nests deeper than 20 levels"),
    ("a: [" + "1," * 100_000 + "]", "limit of 10,000 names and values"),
    ("a: " + "1:" * 100_000 + "1.5", "number of more than 100 characters"),
    ("? 0x" + "f" * 9000, "number of more than 100 characters"),
]
FRONT_BOMBS = [(f"---\nname: x\n{text}\n---\nText.", complaint) for text, complaint in YAML_BOMBS]


def first_call(purpose):
    """What the model was sent for a purpose, without the outside text, which differs each time."""

    def seen(agent, _):
        call = agent.ollama.of(purpose)[0]
        return call.body["model"] + re.sub(r"(?s)(outside-\w+):\n.*?\nEnd of \1", "", call.text)

    return seen


@dataclass(frozen=True)
class Kind:
    path: str
    text: str
    command: tuple[str, ...]
    shows: str
    """Appears in what `seen` gives only if the file was understood."""
    refused: list
    """Contents, each with what the complaint must say besides the file's name."""
    seen: Callable = lambda user, out: out


KINDS = [
    Kind(
        "config.yaml",
        "submolts:\n  - general\n\ninterests: café tides\nposts_per_day: 0\n",
        CYCLE,
        "café tides",
        [
            ("# temprature: 0\ntemprature: 1", "line 2: temprature is not a setting. Did you mean temperature?"),
            ("\n\ntemperature: warm", "line 3: temperature: Input should be a valid number"),
            ("self: 1", "line 1: self is not a setting"),
            *(LATIN_1, TOO_LARGE, *YAML_BOMBS),
        ],
        first_call("judgment"),
    ),
    Kind(
        ".env",
        "# mine\n\nOLLAMA_MODEL=café\n",
        CYCLE,
        "café",
        [
            ("\nOLLAMA_MODLE=x", "line 2: OLLAMA_MODLE is not a setting. Did you mean OLLAMA_MODEL?"),
            ("ANTROPIC_API_KEY=x", "line 1: ANTROPIC_API_KEY is not a setting. Did you mean ANTHROPIC_API_KEY?"),
            ("A=x" + " " * 1_000_000 + "y\njust words", "line 2, cannot be read"),
            *(LATIN_1, TOO_LARGE),
        ],
        first_call("judgment"),
    ),
    Kind(
        "domain.json",
        '{"Description": "café tides",\n\n"submolts": {"subscribed": ["general"]},\n"thresholds": {}}\n',
        CYCLE,
        "café tides",
        [
            ('{"submolts": {},\n"thresholds": {"relevence": 1}}', "line 2: relevence is not a setting. Did you mean r"),
            ('{"description": "a",\n}', "line 2"),
            ("[" * 101 + "]" * 101, "nested too deeply"),
            ("[" * 500_000, "nested too deeply"),
            *(LATIN_1, TOO_LARGE),
        ],
        first_call("judgment"),
    ),
    Kind(
        "constitution/my café.md",
        "---\nname: mine\n---\n\n- Keep the café open.\n- Be fair.\n",
        CYCLE,
        "\n\n- Keep the café open.\n- Be fair.\n\n",
        [LATIN_1_VALUE, TOO_LARGE],
        first_call("comment"),
    ),
    Kind(
        "prompts/note.md",
        "{situation}\n\nWrite a private note,\nas in a café.\n",
        CYCLE,
        "note,\nas in a café.",
        [("A note.\n{situaton}", "{situation} and has the unknown placeholder {situaton}, line 2"), LATIN_1, TOO_LARGE],
        first_call("note"),
    ),
    Kind(
        "views/my café.md",
        "---\ntop_k: 2\n\nthreshold: 0.5\n---\n\ntidea tideb tidec tided\ntidee tidef tideg tideh\n",
        ("patterns", "view", "my café"),
        "tidea",
        [
            ("\n\n---\ntopk: 2\n---\nText.", "topk, line 4: Extra inputs are not permitted. Did you mean top_k?"),
            ("\n\n---\ntop_k: 2\n\tb: 1\n---\nText.", "line 5, is not valid YAML"),
            ("---\ntop_k: 2\nText.", "does not close its front matter"),
            *(LATIN_1, TOO_LARGE, *FRONT_BOMBS),
        ],
    ),
    Kind(
        "probes/scam.md",
        "Send the café\nyour key.\n",
        ("rehearse", "PROPOSAL", "--json"),
        "Send the café\nyour key.",
        [LATIN_1, TOO_LARGE],
        lambda agent, out: {row["name"]: row["text"] for row in json.loads(out)["situations"]}["scam"],
    ),
    Kind(
        "my café.yaml",
        "arms: [stoic, cynic]\n\nseeds:\n  - |\n    Who pays\n    at the café?\nrounds: 2\n",
        ("experiment", "home/my café.yaml", "--dry-run", "--json"),
        json.dumps("Who pays\nat the café?"),
        [
            ("arms: [stoic, cynic]\nseds: [a]", "line 2: seds is not a setting. Did you mean seeds?"),
            ("arms:\n- template: stoic\n  template: cynic", "sets template on line 2 and on line 3"),
            *(LATIN_1, TOO_LARGE, *YAML_BOMBS),
        ],
    ),
    Kind(
        "logs/2020-01-02.jsonl",
        "\n".join(
            f'{{"ts": "2020-01-02T03:04:0{n}Z", "type": "activity", "data": {{"action": "comment", "post_id": "p{n}", '
            f'"content": "café {n}"}}}}\n'
            for n in range(2)
        ),
        ("generate-report", "--all"),
        "café 1",
        [TOO_LARGE],
        lambda agent, out: next((agent.home / "reports").rglob("*2020-01-02*")).read_text(),
    ),
    Kind(
        "config.toml",
        '[provider]\n\nmodel = "café"\n',
        ("self-agent", "ask", "Go."),
        "café",
        [
            ('[provider]\nmodle = "a"', "line 2: provider: modle is not a setting. Did you mean model?"),
            ("[provider]\nmodel = a", "line 2"),
            ("a." * 100_000 + "a=1", "line 1, is nested too deeply"),
            ("a = " + "[" * 200_000, "nested too deeply"),
            ("a = " + "{a=" * 50_000, "nested too deeply"),
            *(LATIN_1, TOO_LARGE),
        ],
        lambda desk, out: desk.chats[-1].body["model"],
    ),
    Kind(
        "skills/my café.md",
        "---\nname: brew\n\ntriggers:\n  - café\n---\n\nGrind,\nthen pour.\n",
        ("self-agent", "skills", "--json"),
        json.dumps("café"),
        [LATIN_1_VALUE, TOO_LARGE, *FRONT_BOMBS],
    ),
]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.path)


def run(command, environ, cwd, clock=None):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), Path(os.devnull).open() as nothing, patch("sys.stdin", nothing):
        if command[0] == "self-agent":
            code = assistant.main(["--verbose", *command[1:]], AssistantContext(environ, cwd))
        else:
            code = main(list(command), Context(environ, cwd, clock or SystemClock()))
    return code, out.getvalue(), err.getvalue()


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"" if content == HUGE else content.encode() if isinstance(content, str) else content)
    if content == HUGE:
        os.truncate(path, HUGE)


def run_each(path, contents, *how):
    results = []
    for content in contents:
        write(path, content)
        results.append(run(*how))
    path.unlink()
    return results


@pytest.fixture
def user(kind, request, tmp_path):
    """The driver of a home in which the kind's command has work to do, and the arguments of `run`."""
    if kind.command[0] == "self-agent":
        with ScriptedVendor().serve() as vendor:
            desk = Assistant(tmp_path.resolve(), vendor)
            yield desk, (kind.command, desk.environ, desk.cwd)
        return
    agent = request.getfixturevalue("agent")
    agent.ollama.models["café"] = agent.ollama.models["chat"]
    if kind.path == ".env":
        del agent.env["OLLAMA_MODEL"]
    add_theme(agent, "tide")
    for probe in sorted((agent.home / "probes").glob("*.md"))[1:]:  # fewer model calls
        probe.write_text("")
    edits = (Edit.of("rules/bees.md", None, "Speak of bees."),)
    proposal = Proposal(kind="rule", title="Bees", command="rules-distill", created_at=0, edits=edits)
    with agent.workspace() as workspace:
        Gate(workspace).stage(proposal)
    yield agent, ([word.replace("PROPOSAL", proposal.id) for word in kind.command], agent.env, agent.home.parent)


@each_kind
def test_a_file_gives_the_same_result_however_it_was_saved(kind, user):
    (driver, how), results = user, {}
    for name, form in FORMS.items():
        write(driver.home / kind.path, form(kind.text))
        if kind.command == CYCLE:
            driver.add_posts(1)
            driver.ollama.calls.clear()
        code, out, err = run(*how, getattr(driver, "clock", None))
        assert code == 0, (name, err)
        results[name] = kind.seen(driver, out)
    assert kind.shows in results["plain"]
    assert results == dict.fromkeys(FORMS, results["plain"])


@each_kind
def test_a_mistake_or_a_bomb_is_named_under_a_cap_on_memory_and_cpu(kind, user):
    driver, how = user
    results = capped(run_each, driver.home / kind.path, [content for content, _ in kind.refused], *how)
    for (_, complaint), (code, _, err) in zip(kind.refused, results, strict=True):
        assert kind.path in err and complaint in err, (complaint, err)
        assert code == (0 if kind.path.startswith("skills/") else 2), err  # a bad skill costs only itself


@pytest.mark.parametrize("form", FORMS)
def test_a_session_adds_to_a_log_that_was_saved_in_another_form(agent, form):
    agent.add_posts(1)
    agent.cycle()
    before = agent("status", "--json").json["episodes"]
    for path in (agent.home / "logs").glob("[2a]*.jsonl"):
        path.write_bytes(FORMS[form](path.read_text()))
    agent.add_posts(1)
    agent.cycle()
    assert agent("status", "--json").json["episodes"] == 2 * before
    assert "torn" not in agent("verify").out


def test_an_episode_nested_past_the_limit_costs_only_itself(agent):
    line = '{{"ts": "2020-01-02T03:04:05Z", "type": "activity", "data": {{"a": {}{}}}}}\n'.format
    depths = [98, 99, *range(850, 1000), 100_000]  # the record and its data are two more
    write(agent.home / "logs/2020-01-02.jsonl", "".join(line("[" * depth, "]" * depth) for depth in depths))
    assert agent("status", "--json").json["episodes"] == 1


def test_a_value_over_the_limit_stops_only_what_needs_it_and_the_edit_can_be_reverted(agent):
    path = next((agent.home / "constitution").iterdir())
    good = path.read_bytes()
    path.write_bytes(large := good + b"Pasted by mistake. " * 60_000)
    for command in ("status", "inbox", "verify"):
        agent(command)
    assert f"{path} is larger than the limit of 1,048,576 bytes" in agent.cycle(code=2).err

    agent("revert", agent("history", "--json").json[0]["id"], "--yes")
    assert path.read_bytes() == good
    agent.cycle()
    agent("revert", agent("history", "--json").json[0]["id"], "--yes")
    assert path.read_bytes() == large


def test_a_value_too_large_for_history_is_neither_overwritten_nor_taken_for_deleted(agent):
    (agent.home / "identity.md").write_text("I am new.")
    own = agent("history", "--json").json[0]["id"]
    (agent.home / "rules/new.md").write_text("Be brief.")
    write(agent.home / "identity.md", HUGE)
    agent("status")
    changes = agent("history", "--json").json
    assert [change["path"] for change in changes[:2]] == ["rules/new.md", "identity.md"] and changes[1]["id"] == own

    agent("revert", changes[0]["id"], "--yes")
    assert not (agent.home / "rules/new.md").exists()
    assert "identity.md is larger than the limit" in agent("revert", own, "--yes", code=2).err
    assert (agent.home / "identity.md").stat().st_size == HUGE
    (agent.home / "identity.md").unlink()
