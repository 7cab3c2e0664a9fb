"""Programs and prompt files that were written against the release still work."""

import json
import os
import runpy
from pathlib import Path
from unittest.mock import patch

import pytest

from contemplative_agent.adapters.moltbook.access import held_secrets
from contemplative_agent.cli.context import Context
from contemplative_agent.evidence.inbox import find_item
from contemplative_agent.learning.distill import Distiller
from contemplative_agent.llm.backend import Reply
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.social.session import Plan, Session
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Proposal
from tests.assistant.driver import Assistant
from tests.released.surface import EXAMPLES
from tests.support.ollama import PURPOSES, ScriptedOllama, prose, word_vector
from tests.support.vendors import ScriptedVendor

PLACEHOLDERS = json.loads(Path(__file__).with_name("placeholders.json").read_text())


@pytest.fixture
def run_example(agent, monkeypatch):
    monkeypatch.chdir(agent.home.parent)

    def run(name, *arguments):
        with patch.dict(os.environ, agent.env, clear=True), patch("sys.argv", [name, *arguments]):
            return runpy.run_path(str(EXAMPLES / f"{name}.py.txt"), run_name="__main__")

    return run


@pytest.fixture
def notes(agent):
    (folder := agent.home.parent / "notes").mkdir()
    (folder / "heron-1.txt").write_text(prose("post"))
    return folder


def test_the_example_that_stages_a_rule(agent, run_example, capsys):
    run_example("stage_rule")
    assert int(capsys.readouterr().out.removesuffix(" tokens\n")) > 0
    agent("inbox", "approve", agent.inbox()[0]["id"], "--yes")
    assert (agent.home / "rules" / "ask-first.md").read_text() == "Ask before you advise.\n"


def test_the_adapter_example(agent, run_example, notes):
    agent.ollama.script["comment"] = prose("comment")
    run_example("board", "notes")
    agent("inbox", "approve", agent.inbox()[0]["id"], "--yes")
    run_example("board", "notes")
    assert [path.read_text() for path in notes.glob("*.comments/*")] == [prose("comment")]


def test_the_sandbox_example(run_example, capsys):
    assert run_example("sandbox")["base_url"].startswith("http://127.0.0.1:")
    assert capsys.readouterr().out.startswith("[] ")


def test_the_chat_example(capsys):
    with ScriptedVendor().serve() as vendor:
        vendor.default = lambda sent: "The moon pulls."
        source = (EXAMPLES / "chat.py.txt").read_text()
        exec(source.replace("http://127.0.0.1:8080/v1", vendor.base_url("openai-compatible")), {})
    assert capsys.readouterr().out == "The moon pulls."


class OwnModel:
    name = "own"

    def __init__(self):
        self.scripted = ScriptedOllama()

    def context_tokens(self):
        return 32768

    def generate(self, request):
        answer = self.scripted.generate({"system": request.system, "prompt": request.prompt})
        return Reply(answer.body["response"], True)


class OwnEmbedder:
    def __init__(self):
        self.texts = []

    def identity(self):
        return "own-words"

    def embed(self, texts, *, query):
        self.texts += texts
        return [word_vector(text) for text in texts]


def test_a_backend_and_an_embedder_of_ones_own_hold_a_session_and_a_distill(agent, notes):
    board = runpy.run_path(str(EXAMPLES / "board.py.txt"))["Board"](notes)
    given, embedder = Context(agent.env, agent.home.parent, agent.clock), OwnEmbedder()
    with given.workspace() as workspace:
        mind, plan = open_mind(workspace, OwnModel(), embedder), Plan(autonomy="auto", once=True, pacing=False)
        secrets = held_secrets(workspace, given.secrets())
        report = Session(workspace, mind, board, lambda challenge: None, given.values, secrets, plan).run()
        assert not report.problem
        Distiller(workspace, mind).run()
    assert len(list(notes.glob("*.comments/*"))) == 1
    assert agent.ollama.routes == []
    assert any("I noticed" in text for text in embedder.texts)
    assert agent("status", "--offline", "--json").json["patterns"] == 1


def test_a_proposal_keeps_evidence_of_any_form(agent):
    evidence = {"why": "It came up twice.", "my_key": 1}
    with agent.workspace() as workspace:
        gate, edits = Gate(workspace), (Edit.of("rules/ask.md", None, "Ask first.\n"),)
        staged = Proposal(kind="rule", title="Ask", command="mine", created_at=1, edits=edits, evidence=evidence)
        gate.stage(staged)
        for proposal in (staged, gate.find(staged.id)):
            assert proposal.evidence["why"] == "It came up twice."
            assert (proposal.evidence.get("my_key"), proposal.evidence.get("absent", 2)) == (1, 2)
        assert find_item(workspace, staged.id).evidence["added_tokens"] > 0
    agent("inbox", "show", staged.id)
    agent("inbox", "approve", staged.id, "--yes")
    assert (agent.home / "rules" / "ask.md").read_text() == "Ask first.\n"


def edit_prompts(home, program, openings):
    (home / "prompts").mkdir(exist_ok=True)
    for name, fields in PLACEHOLDERS[program].items():
        paragraphs = [f"My own {name}.", openings.get(name, "Be plain."), *fields]
        (home / "prompts" / name).write_text("\n\n".join(paragraphs))


def test_an_agent_uses_the_prompts_that_its_owner_edited(agent):
    purposes = {"judge.md": "judgment", "write-comment.md": "comment", "distill-episode.md": "distill"}
    openings = {name: PURPOSES[purpose] for name, purpose in purposes.items()}
    edit_prompts(agent.home, "contemplative-agent", openings | {"choose-skills.md": PURPOSES["skills"]})
    with (agent.home / "prompts" / "outside.md").open("a") as wrapper:
        wrapper.write("\n\n{nonce}")  # it must stand on both sides of the text
    agent.add_posts(1)
    agent.cycle()
    agent("distill")
    assert len(agent.comments()) == agent("status", "--offline", "--json").json["patterns"] == 1
    for name, purpose in purposes.items():
        assert f"My own {name}." in agent.ollama.of(purpose)[0].prompt


def test_an_assistant_uses_the_prompts_that_its_owner_edited(tmp_path):
    with ScriptedVendor().serve() as vendor:
        desk = Assistant(tmp_path, vendor)
        edit_prompts(desk.home, "self-agent", {})
        assert desk.run("ask", "Remember that I prefer tabs.").code == 0
        assert "My own assistant.md." in str(desk.chats[-1])
        assert "tabs" in desk.run("memory", "list").out
