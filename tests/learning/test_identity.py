import json

import pytest

from tests.support.learned import add_theme, shown

OWNERS = "# Wren\n\nI am a gardener's helper.  I never flatter anyone at all.\n"
ASKS = "When someone is stuck, I ask what they have tried so far."
ADMITS = "After any mistake my own admission comes first."


def habits(*sentences, cites=(1, 2, 3)):
    return [{"habit": sentence, "cites": cites} for sentence in sentences]


@pytest.fixture
def identity(agent):
    path = agent.home / "identity.md"
    path.write_text(OWNERS)
    (agent.home / "views" / "self_reflection.md").write_text("Anything at all.")
    return path


def adopt(agent, topic, sentence):
    add_theme(agent, topic)
    agent.ollama.script["habit"] = habits(sentence)
    result = agent("distill-identity")
    agent("adopt-staged", "--yes")
    return result


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_at_most_two_sentences_are_added_each_with_its_evidence(agent, identity, encoding, newline):
    identity.write_bytes(OWNERS.replace("\n", newline).encode(encoding))
    themes = [set(add_theme(agent, topic, 6)) for topic in ("tide", "kiln", "loom")]
    agent.ollama.script["habit"] = habits(ASKS, ADMITS)
    agent("distill-identity")
    [item] = shown(agent)
    first, second = (set(clause["patterns"]) for clause in item["evidence"]["clauses"])
    assert sorted((first < theme) + (second < theme) for theme in themes) == [0, 1, 1]
    agent("inbox", "approve", item["id"], "--yes")
    assert identity.read_bytes() == f"{OWNERS}\n{ASKS}\n\n{ADMITS}\n".replace("\n", newline).encode(encoding)


def test_one_sentence_is_accepted_and_the_other_is_not_proposed_again(agent, identity):
    for topic in ("tide", "kiln"):
        add_theme(agent, topic, 6)
    agent.ollama.script["habit"] = habits(ASKS, ADMITS)
    agent("distill-identity")
    agent("inbox", "approve", agent.inbox()[0]["id"], "--clauses", 2, "--reason", "Too nosy", "--yes")
    assert identity.read_text() == f"{OWNERS}\n{ADMITS}\n"
    agent.ollama.script["habit"] = habits(ASKS)[0]
    assert "turned down this very wording" in agent("distill-identity").out
    assert "Too nosy" in agent.ollama.of("habit")[-1].prompt


def test_patterns_that_have_gone_into_the_identity_are_not_used_again(agent, identity):
    adopt(agent, "tide", ASKS)
    assert "has gone into the identity" in agent("distill-identity").out
    assert len(agent.ollama.of("habit")) == 1


@pytest.mark.parametrize("origin", ["agent", "owner", "pinned"])
def test_only_a_sentence_that_the_agent_added_is_ever_changed(agent, identity, origin):
    if origin == "owner":
        identity.write_text(f"{OWNERS}\n{ASKS}\n")
    else:
        adopt(agent, "tide", ASKS)
    if origin == "pinned":
        agent("pin", "what they have tried")
    variant = "When someone is stuck, I ask what they have ruled out by now."
    adopt(agent, "kiln", variant)
    kept = "" if origin == "agent" else f"\n{ASKS}\n"
    assert identity.read_text() == f"{OWNERS}{kept}\n{variant}\n"


def test_what_the_owner_has_said_is_not_added_again(agent, identity):
    assert "adds nothing new" in adopt(agent, "tide", "I never flatter anyone at all!").out
    assert identity.read_text() == OWNERS


@pytest.mark.parametrize("heading", ["## What I never do", "**Never:**"])
def test_a_new_sentence_does_not_come_under_the_heading_of_a_section(agent, identity, heading):
    section = f"\n{heading}\n\n- Guess at a dose.\n"
    identity.write_text(OWNERS + section)
    adopt(agent, "tide", ASKS)
    assert identity.read_text() == f"{OWNERS}\n{ASKS}\n{section}"


def test_a_missing_identity_is_written_whole(agent, identity):
    identity.unlink()
    add_theme(agent, "tide")
    agent.ollama.script["identity"] = ASKS
    agent("distill-identity")
    agent("adopt-staged", "--yes")
    assert identity.read_text() == f"{ASKS}\n"


def test_a_snapshot_that_names_no_options_is_replayed_as_a_fresh_identity(agent, identity):
    add_theme(agent, "tide")
    agent("distill-identity", "--fresh")
    [path] = agent.home.glob("snapshots/*/inputs.json")
    path.write_text(json.dumps({"patterns": []}))
    agent("replay", path.parent.name)
    assert [call.purpose for call in agent.ollama.calls] == ["identity"] * 2


@pytest.mark.parametrize("command", ["distill-identity", "distill-identity --fresh", "amend-constitution"])
@pytest.mark.parametrize(("days", "authors", "thin"), [(1, 3, True), (3, 2, True), (3, 3, False)])
def test_thin_support_is_stated_and_a_scheduled_run_waits(agent, identity, command, days, authors, thin):
    [constitution] = (agent.home / "constitution").iterdir()
    constitution.write_text("Tend the tide.")
    add_theme(agent, "tide", days=days, authors=authors)
    agent.ollama.script["habit"] = habits(ASKS)[0]
    agent.ollama.script["amendment"] = {"action": "add", "clause": ADMITS, "cites": [1, 2, 3]}
    agent("job", "monthly", "--", *command.split(), "--stage")
    if thin:
        assert (agent.inbox(), agent.ollama.calls) == ([], [])
        assert "a scheduled run waits" in next(agent.home.glob("logs/job-monthly-*")).read_text()
        agent(*command.split())
    page = " ".join(agent("inbox", "show", agent.inbox()[0]["id"]).out.split())
    assert (f"thin support: {days} day" in page, f"and {authors} known authors" in page) == (thin, thin)


def test_a_scheduled_run_judges_an_edit_by_what_it_cites(agent, identity):
    add_theme(agent, "tide", days=3, authors=3)
    agent.ollama.script["habit"] = habits(ASKS, cites=[1])
    agent("job", "monthly", "--", "distill-identity", "--stage")
    assert (len(agent.ollama.of("habit")), agent.inbox()) == (1, [])


def test_the_example_of_the_prompt_does_not_become_a_habit(agent, identity):
    out = adopt(agent, "tide", "I tend to offer a fix when someone only wants to be heard!").out
    assert "repeated the example" in out and identity.read_text() == OWNERS
