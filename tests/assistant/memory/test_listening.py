"""What the model's readings of the user's sentences may and may not do to the memories."""

import pytest

from contemplative_agent.llm.backend import ModelUnavailable
from contemplative_agent.llm.chat import Message

OSLO, BERLIN = "I live in Oslo.", "I live in Berlin now."


def waiting(service):
    return [(item.text, [*item.replaces.values()]) for item in service.queue.waiting()]


def test_what_lasts_is_saved_what_is_doubtful_waits_and_the_rest_passes(service, model, tell, active):
    model.says("kind", "fact", "ferret")
    model.says("kind", "unsure", "Rome")
    notices = tell("I always get a KeyError here.", "I have a ferret. I may move to Rome. Do I have a ferret?")
    assert active() == ["I have a ferret."] and waiting(service) == [("I may move to Rome.", [])]
    assert len(notices) == 2 and not any("\n" in notice for notice in notices)


@pytest.mark.parametrize(("own", "asked"), [("letter", 0), ("unsure", 1)])
def test_a_pasted_mail_is_not_the_users_word(service, model, tell, active, own, asked):
    model.says("kind", "fact", "Hull")
    model.says("own", own)
    tell("Dear shop,\nI live in Hull.\nBob")
    assert active() == [] and len(waiting(service)) == asked


def test_an_order_beside_a_task_may_be_for_that_task(service, model, tell, active):
    model.says("kind", "task", "Fix")
    model.says("kind", "rule", "Never")
    tell("Fix the parser. Never edit the tests.")
    assert active() == []
    service.queue.approve(service.queue.waiting()[0].id, "prompt")
    assert [memory.text for memory in service.store.instructions()] == ["Never edit the tests."]


@pytest.mark.parametrize("opening", ["", "Remember that "])
@pytest.mark.parametrize(
    ("answer", "standing", "asked"), [("yes", [BERLIN], 0), ("unsure", [OSLO, BERLIN], 1), ("no", [OSLO, BERLIN], 0)]
)
def test_only_a_sure_contradiction_replaces(service, model, tell, active, opening, answer, standing, asked):
    service.add(OSLO, "core")
    model.says("kind", "fact", "Berlin")
    model.says("contradicts", answer)
    tell(opening + BERLIN)
    assert active() == standing and waiting(service) == [(BERLIN, [OSLO])] * asked


@pytest.mark.parametrize(("decision", "left"), [("approve", [BERLIN]), ("both", [OSLO, BERLIN]), ("reject", [OSLO])])
def test_review_settles_a_doubt(service, model, tell, active, run, decision, left):
    service.add(OSLO, "core")
    model.says("contradicts", "unsure")
    tell(f"Remember that {BERLIN}")
    words = ["approve", "--keep-both"] if decision == "both" else [decision]
    run("review", *words, service.queue.waiting()[0].id, "--yes")
    assert active() == left and waiting(service) == []


def test_a_model_that_fails_the_known_answers_only_asks(service, model, tell, active, capsys):
    service.add(OSLO, "core")
    model.trusted = False
    model.says("kind", "fact", "ferret")
    model.says("contradicts", "yes")
    tell("I have a ferret.", BERLIN, "The sky is grey.", "Remember that I live in Bern.")
    assert active() == [OSLO, "I live in Bern."]
    assert waiting(service) == [("I have a ferret.", []), ("I live in Bern.", [OSLO])]
    tell("I live in Ulm.")
    assert waiting(service)[-1][0] == "I live in Ulm." and len(active()) == 2
    assert "switched off" in capsys.readouterr().err


def test_an_order_for_now_does_not_replace_a_standing_one(service, model, tell, active):
    tell("Remember to use uv")
    model.says("kind", "unsure", "pip")
    model.says("contradicts", "yes")
    tell("Use pip here.")
    assert active() == ["use uv"] and waiting(service) == [("Use pip here.", ["use uv"])]


@pytest.mark.parametrize("said", ["Remember that in this project I use spaces", "The parser is indented with spaces."])
def test_one_project_does_not_overrule_all(service, model, tell, said):
    service.add("I use tabs", "core")
    model.says("kind", "fact")
    model.says("place", "project", "spaces")
    model.says("contradicts", "yes")
    tell(said)
    assert [memory.zone for memory in service.store.active()] == ["core", "project:shop"]
    assert len(waiting(service)) == 1


@pytest.mark.parametrize(
    ("kind", "place", "zone", "instruction"),
    [
        ("fact", "general", "core", False),
        ("fact", "job", "work", False),
        ("fact", "event", "episode", False),
        ("fact", "project", "project:shop", False),
        ("rule", "project", "project:shop", True),
        ("rule", "event", "core", True),
        ("rule", "unsure", "core", True),
    ],
)
@pytest.mark.parametrize("opening", ["", "Remember: "])
def test_the_model_files_a_memory(service, model, tell, opening, kind, place, zone, instruction):
    model.says("kind", kind)
    model.says("place", place)
    notices = tell(f"{opening}Builds go through the night.")
    [memory] = service.store.active()
    assert (memory.zone, memory.instruction) == (zone, instruction) and zone in notices[-1]


def test_a_late_reading_overrules_nothing_that_was_said_or_done_since(service, model, tell, active):
    model.says("kind", "fact")
    model.says("contradicts", "yes")
    tell(OSLO, "Remember that I live in Bern.")
    assert active() == ["I live in Bern."]
    tell("I live in Bern.", "Forget that I live in Bern.")
    assert active() == []
    tell(OSLO, BERLIN)
    assert active() == [BERLIN]
    service.store.undo("", "command")
    assert service.reflect([Message("user", OSLO), Message("user", BERLIN)]).notices == []
    assert active() == [OSLO]
    tell(BERLIN)
    assert active() == [BERLIN]


def test_an_outage_puts_the_reading_off(service, model, tell, active, monkeypatch):
    def down(request):
        raise ModelUnavailable("Ollama does not answer.")

    model.says("kind", "fact")
    with monkeypatch.context() as patched:
        patched.setattr(model, "read", down)
        assert "put off. Ollama does not answer" in tell(OSLO, "Remember that I keep bees")[-1]
    assert active() == ["I keep bees"]
    service.reflect([Message("user", OSLO)])
    assert active() == ["I keep bees", OSLO]


def test_every_change_can_be_undone(service, model, tell, active, run):
    model.says("kind", "fact")
    model.says("contradicts", "yes")
    tell(OSLO, BERLIN, "Forget that I live in Berlin")
    for standing in ([BERLIN], [OSLO], []):
        run("memory", "undo")
        assert active() == standing
    assert "no change to take back" in run("memory", "undo", code=2)


def test_undo_brings_a_replaced_memory_back_beside_its_successor(service, active, run):
    old = service.add(OSLO)
    service.add(BERLIN, replaces=[old.id])
    run("memory", "undo", old.id)
    assert active() == [OSLO, BERLIN] and "Oslo" in service.search("Oslo")
