import pytest

from tests.support.learned import add_theme, kill_at_call, shown
from tests.support.ollama import DOWN, knowing, prose
from tests.support.trials import holds, obey, read_texts

ACTION = "Give one example from daily life."
SKILL = {"title": "Give examples", "when": "When a post is abstract.", "action": ACTION, "why": "It grounds a point."}
QUESTION = {"type": "do", "question": "Does the comment give an example?"}


@pytest.fixture
def tried(agent):
    """An agent whose next `insight` writes a skill that the model obeys."""
    add_theme(agent, "tools")
    agent.ollama.script |= {"skill": SKILL, "question": QUESTION}
    read_texts(agent, holds("Imagine"))
    obey(agent, ACTION, "Imagine a shop.")
    return agent


def trial(agent):
    [item] = shown(agent)
    return item["evidence"]["trial"]


def test_it_is_tried_on_past_situations_that_it_was_not_written_from(tried):
    for number in range(5):
        tried.add_episode(original_post=f"Past post {number}.")
    tried.add_episode(original_post="Past post 0.", action="reply", their_comment="Under the same post.")
    first = tried("activity", "--json").json[-1]["id"]
    with tried.workspace() as workspace:
        workspace.db.run("UPDATE pattern_sources SET episode = ? WHERE episode = 'episode-0'", first)
    tried("insight")
    pairs = trial(tried)["pairs"]
    assert [pair["text"] for pair in pairs[:4]] == [f"Past post {number}." for number in (4, 3, 2, 1)]
    assert [pair["kind"] for pair in pairs[4:]] == ["probe"] * 4


def test_one_that_is_ignored_is_revised_from_its_failures_and_tried_on_other_situations(tried):
    better = 'End with a sentence that begins "Imagine".'
    obey(tried, better, "Imagine a shop.")
    tried.ollama.script["rewording"] = {"instruction": better}
    tried("insight")
    [item], [revision] = shown(tried), tried.ollama.of("rewording")
    assert better in item["text"] and ACTION not in item["text"]
    assert trial(tried)["earlier"] == [{"instruction": ACTION, "verdict": "no_effect"}]
    failures = [call for call in tried.ollama.of("comment") if ACTION in call.system]
    seen = [call.prompt for call in failures if prose(call.prompt) in revision.prompt]
    assert (len(failures), len(seen)) == (4, 2)
    assert not {call.prompt for call in tried.ollama.of("comment") if better in call.system} & set(seen)
    assert len(tried.ollama.of("question")) == 1


def test_a_kill_costs_only_the_call_under_way(tried):
    script = tried.ollama.script["comment"]
    kill_at_call(tried, "comment", 4, "insight")
    tried.ollama.script["comment"] = script
    assert tried.inbox() == []
    tried("insight")
    assert trial(tried)["verdict"] == "works"
    assert [len(tried.ollama.of(purpose)) for purpose in ("skill", "question", "comment")] == [1, 1, 17]


def test_an_outage_stages_nothing_and_no_reading_is_repeated(tried):
    asked = []

    def reader(call):
        asked.append(call)
        return DOWN if len(asked) == 11 else holds("Imagine")(call)

    tried.ollama.reads("a question about a text", knowing("text-question", "yes", "no", reader))
    tried("insight", code=1)
    assert tried.inbox() == []
    tried("insight")
    assert (trial(tried)["verdict"], len(asked), len(tried.ollama.of("comment"))) == ("works", 17, 16)
