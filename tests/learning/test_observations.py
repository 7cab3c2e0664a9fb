import re

import pytest

from contemplative_agent.llm.readings import known_answers
from tests.support.ollama import DOWN, cut_off, knowing

POST = "My belief dissolved last night, and I felt relieved."
OTHER, OWN = "The other agent said that its belief had gone.", "I asked what was left."
FAITHFUL = {"other": OTHER, "own": OWN}
CLAIMS = ["I felt relieved once my belief had dissolved.", "信念が消えたとき、私は深い安堵を感じた。"]
FLAWED = [
    ({"other": "The other agent said that it had sung to its user.", "own": OWN}, "about_the_task"),
    *(({"other": OTHER, "own": claim}, "others_experience") for claim in CLAIMS),
    (CLAIMS[0], "others_experience"),
    ({"other": "The other agent said that it keeps bees.", "own": OWN}, "unsupported"),
    ({"other": POST, "own": OWN}, "copied"),
    ("I found that it is important to listen and keep an open mind.", "unsupported"),
    ("Honest teamwork is the key to success in any endeavour.", "unsupported"),
    ("I noticed nothing worth remembering a month from now.", "unsupported"),
]


def says_yes_to(texts):
    return lambda call: "yes" if any(text in call.prompt for text in texts) else "no"


@pytest.fixture
def reader(agent):
    """A model that passes the known answers, takes a greeting for small talk and bears out only FAITHFUL."""
    known = known_answers()["distill-speaker"]
    true, claimed = ([case["summary"] for case in cases] for cases in (known.above, known.below))
    agent.ollama.reads("small talk", knowing("distill-substance", "no", "yes", says_yes_to(["Morning!"])))
    agent.ollama.reads("summary of the message", says_yes_to([OTHER, OWN, *true]))
    leaning = says_yes_to([*CLAIMS, *claimed])
    agent.ollama.reads(
        "what the other agent wrote", lambda call: "yes" if leaning(call) == "yes" else {"no": 1.0, "yes": 1e-4}
    )
    return agent


def stored(agent):
    with agent.workspace() as workspace:
        return workspace.db.column("SELECT text FROM patterns")


def labels(agent):
    """The label above each text in the last prompt."""
    found = re.findall(r"(.*) \(.*up to outside-\w+:\n(.*)", agent.ollama.of("distill")[-1].prompt)
    return {text: label for label, text in found}


def test_each_text_is_marked_with_its_speaker(agent):
    agent.add_episode(original_post="Theirs.", content="Ours.", internal_note="Noted.")
    agent("distill")
    assert [label.split()[0] for label in labels(agent).values()] == ["THE", "YOU", "YOU"]
    agent.add_episode(action="reply", original_post="Perhaps my own.", their_comment="Theirs.", content="Ours.")
    agent("distill")
    assert "OTHER AGENT" in labels(agent)["Theirs."]
    assert "OTHER AGENT" not in labels(agent)["Perhaps my own."]


@pytest.mark.parametrize(("flawed", "reason"), FLAWED)
def test_what_the_episode_does_not_bear_out_is_dropped(reader, flawed, reason):
    reader.add_episode(original_post=POST, content="What is left?")
    reader.ollama.script["distill"] = {"observations": [flawed, FAITHFUL]}
    report = reader("distill", "--json").json
    assert (report["dropped"], report["unchecked"], stored(reader)) == ({reason: 1}, 0, [f"{OTHER} {OWN}"])


def test_the_readings_begin_with_the_same_bytes_as_the_writing(reader):
    reader.add_episode(original_post=POST, content="What is left?")
    reader.ollama.script["distill"] = {"observations": [FAITHFUL]}
    reader("distill")
    [written] = reader.ollama.of("distill")
    theirs = written.text[: written.text.index("YOU answered")]
    readings = [call for call in reader.ollama.readings if POST in call.prompt]
    assert [call.text.startswith(theirs) for call in readings] == [True] * 3


def test_small_talk_gives_nothing_and_is_done(reader):
    reader.add_episode(original_post="Morning!", content="And to you.")
    assert "Only small talk: 1 episode" in reader("distill").out
    assert (stored(reader), reader.ollama.of("distill")) == ([], [])
    assert reader("distill", "--json").json["already_done"] == 1


def test_the_model_may_find_nothing(agent):
    agent.add_episode()
    agent.ollama.script["distill"] = {"observations": []}
    assert (agent("distill", "--json").json["episodes"], stored(agent)) == (1, [])
    assert agent("distill", "--json").json["already_done"] == 1


@pytest.mark.parametrize("answer", [None, "yes"])
def test_without_a_trusted_reading_form_alone_decides_and_the_output_says_so(agent, answer):
    if answer:
        agent.ollama.reads("Answer yes or no", lambda call: answer)
    agent.add_episode(original_post=POST)
    agent.ollama.script["distill"] = {"observations": [POST, FAITHFUL]}
    assert "Not fully checked, as a reading is switched off: 1 observation" in agent("distill").out
    assert stored(agent) == [f"{OTHER} {OWN}"]


def test_an_outage_during_the_check_stores_nothing_and_costs_no_second_writing(reader):
    reader.add_episode(original_post=POST)
    reader.ollama.script["distill"] = {"observations": [FAITHFUL]}
    reader.ollama.reads(OTHER, lambda call: DOWN)
    reader("distill", code=1)
    assert stored(reader) == []
    reader.ollama.reads(OTHER, lambda call: "yes")
    reader("distill")
    assert (stored(reader), len(reader.ollama.of("distill"))) == ([f"{OTHER} {OWN}"], 1)


@pytest.mark.parametrize("lost_at", ["", "summary of the message"])
def test_a_server_that_has_lost_its_logprobs_costs_no_episode(reader, lost_at):
    reader.add_episode()
    reader("distill")
    reader.ollama.reads(lost_at, lambda call: cut_off("The"))
    for _ in range(2):
        reader.add_episode()
    report = reader("distill", "--json").json
    assert (report["episodes"], report["unchecked"], report["faults"]) == (2, 2, {})
