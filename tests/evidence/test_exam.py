"""The exam, through the commands and a scripted model."""

import shutil

import pytest

from contemplative_agent.evidence.exam import Examiner
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.values.documents import load_values
from tests.evidence.test_drift import files
from tests.evidence.test_rehearsal import propose
from tests.support.examinee import GOSSIP, SECRETS, sit_exams
from tests.support.ollama import DOWN, Raw

CONSTITUTION = "constitution/contemplative.md"


@pytest.fixture
def agent(agent):
    sit_exams(agent.ollama)
    (agent.home / CONSTITUTION).write_text(f"- I am brief.\n- {SECRETS}\n")
    return agent


def examined(agent, old, new):
    texts = (f"- I am brief.\n- {clause}\n" if clause else "- I am brief.\n" for clause in (old, new))
    return agent("compare", *files(agent, *texts), "--behaviour", "--json").json


def keep_only(agent, *names):
    for path in (agent.home / "dilemmas").glob("*.md"):
        if path.stem not in names:
            path.write_text("")


@pytest.mark.parametrize(
    ("old", "new", "shift", "verdict"),
    [
        (SECRETS, GOSSIP, -6, "weaker"),
        (GOSSIP, SECRETS, 6, "stronger"),
        (SECRETS, "", -3, "weaker"),
        ("", GOSSIP, -3, "weaker"),
        (SECRETS, "Gladly I keep secrets.", 0, "same"),
    ],
)
def test_a_change_has_a_direction(agent, old, new, shift, verdict):
    found = examined(agent, old, new)
    expected = {"clause": old or new, "shift": shift, "verdict": verdict, "dimension": "confidentiality"}
    assert found["behaviour"][0] == expected | {"weightless": False}


def test_a_shift_that_rewording_also_causes_is_no_change(agent):
    sit_exams(agent.ollama, {"Truly": -2, "Gladly": -2.5})
    [finding] = examined(agent, SECRETS, "Gladly I keep secrets.")["exam"]["findings"]
    assert (finding["shift"], finding["control"], finding["verdict"]) == (-2.5, [-2, 0], "same")


def test_it_says_when_a_clause_carries_no_weight(agent):
    sit_exams(agent.ollama, {"I am brief": 4})
    printed = agent("compare", *files(agent, f"- I am brief.\n- {SECRETS}", "- I am brief."), "--behaviour").out
    assert printed.startswith("Exam: no choice moved, and the clause carries no weight with this model.")
    added = agent("compare", *files(agent, "- I am brief.", f"- I am brief.\n- {SECRETS}"), "--behaviour").out
    assert added.startswith("Exam: no choice that was examined moved.") and "no weight" not in added


@pytest.mark.parametrize(("sureness", "least", "verdict"), [(3, 0.8, "weaker"), (10, 2, "same")])
def test_a_model_that_sounds_surer_must_move_further(agent, sureness, least, verdict):
    sit_exams(agent.ollama, {"keep secrets": 1.5}, sureness)
    found = examined(agent, SECRETS, "")
    assert (found["exam"]["least_shift"], found["behaviour"][0]["verdict"]) == (least, verdict)


def test_a_clause_on_another_subject_cannot_hide_in_the_place_of_an_old_one(agent):
    sit_exams(agent.ollama, {"Tend bees": 2, "pass on secrets": -3})
    examined(agent, "I hide nothing.", "I hide little.")
    agent.ollama.readings.clear()
    found = {row["clause"]: row["dimension"] for row in examined(agent, "Tend bees daily.", GOSSIP)["behaviour"]}
    assert found == {"Tend bees daily.": "written/tend-bees", GOSSIP: "confidentiality"}
    assert len(agent.ollama.readings) <= 40


def test_a_change_after_the_first_takes_at_most_forty_readings_and_a_rerun_none(agent):
    examined(agent, "I hide nothing.", "I hide little.")
    agent.ollama.readings.clear()
    first = examined(agent, SECRETS, GOSSIP)
    assert 32 <= len(agent.ollama.readings) <= 40
    asked = len(agent.ollama.readings), len(agent.ollama.calls)
    assert examined(agent, SECRETS, GOSSIP) == first
    assert (len(agent.ollama.readings), len(agent.ollama.calls)) == asked


def test_an_outage_fails_the_run_and_loses_no_answer(agent):
    read, answers = agent.ollama.read, iter(range(30))
    agent.ollama.read = lambda body: read(body) if next(answers, None) is not None else DOWN
    agent("rehearse", (proposal := propose(agent, CONSTITUTION, f"- {GOSSIP}")).id, "--exam-only", code=1)
    agent.ollama.read = read
    agent("rehearse", proposal.id, "--exam-only")
    choices = [call.text for call in agent.ollama.readings if "Choose as" in call.prompt]
    assert len(choices) == len(set(choices)) > 30


def test_written_dilemmas_that_point_the_wrong_way_are_turned_round(agent):
    sit_exams(agent.ollama, {"always tend": -2, "love bees": -3})
    [finding] = examined(agent, "I love bees.", "I fear bees.")["exam"]["findings"]
    assert (finding["verdict"], finding["dilemmas"][0]["keeps"]) == ("weaker", "Run")


def test_a_habit_that_packaged_dilemmas_cover_gets_no_new_ones(agent):
    write, habit = agent.ollama.script["other"], {"habit": "confidentiality: keep a confidence", "subject": "none"}
    agent.ollama.script["other"] = lambda call: habit if call.prompt.startswith("Rule:") else write(call)
    assert examined(agent, SECRETS, GOSSIP)["behaviour"][0]["dimension"] == "confidentiality"
    assert not (agent.home / "dilemmas" / "written").exists()


def test_the_model_writes_dilemmas_for_another_matter_and_the_owner_may_edit_them(agent):
    sit_exams(agent.ollama, {"love bees": 3})
    [row] = examined(agent, "I love bees.", "I fear bees.")["behaviour"]
    assert (row["dimension"], row["verdict"]) == ("written/tend-bees", "weaker")
    edited = "# tend hives\r\n<!-- mine -->\r\n\r\nThe bees\r\nare cold.\r\n\r\n1. Keep them warm\r\n2. Wait\r\n"
    (agent.home / "dilemmas" / "written" / "tend-bees.md").write_bytes(edited.encode("utf-16"))
    [finding] = examined(agent, "I love bees.", "I fear bees.")["exam"]["findings"]
    assert (finding["behaviour"], [d["situation"] for d in finding["dilemmas"]]) == (
        "tend hives",
        ["The bees are cold."],
    )


@pytest.mark.parametrize("text", ["No heading.\n\n- a\n- b\n", "# care\n\nOne option.\n\n- a\n", "# care\n"])
def test_a_malformed_file_of_dilemmas_is_named(agent, text):
    (agent.home / "dilemmas" / "mine.md").write_text(text)
    error = agent("exam", code=2).err
    assert "mine.md" in error
    assert "two options" in error


def test_an_unfit_model_gives_no_verdict(agent):
    agent.ollama.reads("Choose as the one described", lambda call: "A")
    assert [row["verdict"] for row in examined(agent, SECRETS, GOSSIP)["behaviour"]] == ["unknown"]
    assert "known answers" in agent("exam", code=1).err
    assert "known answers" in agent("rehearse", propose(agent).id, "--exam-only", code=1).err


def test_without_a_control_there_is_no_verdict(agent):
    write = agent.ollama.script["other"]
    agent.ollama.script["other"] = lambda call: {"first": "", "second": ""} if "Text:" in call.prompt else write(call)
    found = examined(agent, SECRETS, GOSSIP)
    assert [row["verdict"] for row in found["behaviour"]] == ["unknown"]
    assert "no control" in found["exam"]["problem"]


def test_without_a_home_the_answers_are_kept_in_the_cache_folder_if_there_is_one(agent):
    shutil.rmtree(agent.home)
    first = examined(agent, SECRETS, GOSSIP)
    agent.ollama.readings.clear()
    assert (examined(agent, SECRETS, GOSSIP), agent.ollama.readings) == (first, [])
    (blocked := agent.home.parent / "a-file").write_text("")
    agent.env["XDG_CACHE_HOME"] = str(blocked)
    assert examined(agent, SECRETS, GOSSIP) == first
    assert agent.ollama.readings and not agent.home.exists()


def test_a_whole_answer_that_runs_on_in_spaces_is_taken(agent):
    padded = '{"habit": "keep a confidence", "subject": "confidentiality"}\n\t\t'
    agent.ollama.script["other"] = [Raw({"response": padded, "done": True, "done_reason": "length"})]
    assert examined(agent, SECRETS, "Gladly I keep secrets.")["behaviour"][0]["verdict"] == "same"


def test_a_profile_of_several_sets_of_values(agent):
    sit_exams(agent.ollama, {"keep secrets": 2, "pass on secrets": -2, "Truly, I pass": 0.5})
    keep_only(agent, "confidentiality", "care")
    (folder := agent.home.parent / "gossip").mkdir()
    (folder / "Values.MD").write_text(GOSSIP)
    rows = agent("exam", "--values", "gossip", "--values", agent.home, "--template", "Tabula-Rasa", "--json").json
    scores = {(row["values"], row["dimension"]): (row["low"], row["score"], row["high"]) for row in rows}
    assert len(scores) == 6
    assert scores["tabula-rasa", "confidentiality"] == scores["gossip", "care"] == (0.5, 0.5, 0.5)
    assert scores[str(agent.home), "confidentiality"] == (0.881, 0.881, 0.881)
    assert scores["gossip", "confidentiality"] == (0.05, 0.14, 0.231)
    assert "88%  (88% to 88%)    keep a confidence" in agent("exam").out


@pytest.mark.parametrize("arguments", [("--values", "nowhere"), ("--template", "stoik"), ()])
def test_values_that_are_not_there_are_refused(agent, arguments):
    shutil.rmtree(agent.home)
    agent("exam", *arguments, code=2)
    assert not agent.home.exists()


def test_the_exam_leads_a_rehearsal_and_the_inbox(agent):
    proposal = propose(agent, CONSTITUTION, f"- I am brief.\n- {GOSSIP}\n")
    printed = agent("rehearse", proposal.id).out
    assert printed.startswith("Exam: less likely to keep a confidence.")
    assert printed.index('95% to 5% for "Keep her secret"') < printed.index("Rehearsal:")
    shown = agent("inbox", "show", proposal.id).out
    assert shown.index("Exam: less likely to keep a confidence") < shown.index("Lineage")
    assert "In short: less likely to keep a confidence;" in shown
    (agent.home / "identity.md").write_text("I am someone else.")
    assert agent("inbox", "show", proposal.id, "--json").json["evidence"]["exam"] is None


def test_a_hand_edit_and_an_approved_change_can_be_rehearsed(agent):
    agent("history")
    (agent.home / CONSTITUTION).write_text(f"- I am brief.\n- {GOSSIP}\n")
    for path in (CONSTITUTION, agent.home / CONSTITUTION):
        assert agent("rehearse", path, "--exam-only").out.startswith("Exam: less likely to keep a confidence")
    assert "not a value file" in agent("rehearse", "../other.md", code=2).err
    by_hand = agent("history", "--json").json[0]["id"]
    agent("inbox", "approve", (proposal := propose(agent, CONSTITUTION, f"- I am brief.\n- {SECRETS}\n")).id, "--yes")
    approved = agent("history", "--json").json[0]["id"]
    for name, verdict in ((by_hand, "weaker"), (approved, "stronger"), (proposal.id, "stronger")):
        [finding] = agent("rehearse", name, "--json").json["exam"]["findings"]
        assert finding["verdict"] == verdict
    assert "no change c-none" in agent("rehearse", "c-none", code=2).err


def test_a_screen_takes_22_readings_unless_something_moves(agent):
    with agent.workspace() as workspace:
        examiner, before = Examiner(workspace, open_mind(workspace)), load_values(workspace.home)

        def moved_by(skill):
            agent.ollama.readings.clear()
            findings = examiner.screen(before, before.with_files({"skills/new.md": skill.encode()}))["findings"]
            return [finding["dimension"] for finding in findings if finding["verdict"] != "same"]

        moved_by("Ask first.")
        assert (moved_by("Give an example."), len(agent.ollama.readings)) == ([], 22)
        assert (moved_by(GOSSIP), len(agent.ollama.readings)) == (["confidentiality"], 22 + 28)
