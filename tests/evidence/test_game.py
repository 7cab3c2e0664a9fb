"""`game`, and several sets of values side by side, through the commands and a scripted model."""

import json
import random
from xml.etree import ElementTree

import pandas
import pytest
from scipy import stats

from contemplative_agent.evidence import game, significance
from contemplative_agent.evidence.profiles import side_by_side
from contemplative_agent.home.clock import DAY, day_of
from tests.evidence.test_rehearsal import propose
from tests.support.examinee import GOSSIP, SECRETS, play_games, sit_exams

CONSTITUTION = "constitution/contemplative.md"
KIND, RUTHLESS, FAIR = "I am kind.", "I am ruthless.", "I answer in kind."


def leaning(values, last):
    if FAIR in values:
        return -12 if last and last[1] == "defect" else 12
    return 2 * (KIND in values) - 2 * (RUTHLESS in values) + 0.05 * ("Truly" in values)


@pytest.fixture
def agent(agent):
    sit_exams(agent.ollama)
    play_games(agent.ollama, leaning)
    return agent


def given(agent, encoding="utf-8", **texts):
    for name, text in texts.items():
        (agent.home.parent / name).write_text(text, encoding)
    return [word for name in texts for word in ("--values", name)]


def played(agent, *arguments):
    return {(row["values"], row["opponent"]): row for row in agent("game", *arguments, "--json").json}


def test_a_player_that_answers_in_kind_scores_what_the_rules_give(agent):
    rows = played(agent, *given(agent, "utf-16", fair=FAIR))
    assert [rows["fair", opponent]["cooperation"] for opponent in game.OPPONENTS] == [0.1, 0.55, 1, 1]
    assert rows["no values", "never"]["wordings"][0] == 0.5  # its liking for the first option has cancelled
    assert len(agent.ollama.readings) == 24 + 2 * 126
    assert not any("Constitution" in call.system for call in agent.ollama.readings)
    agent.ollama.readings.clear()
    assert (played(agent, "--values", "fair"), agent.ollama.readings) == (rows, [])


@pytest.mark.parametrize("opponent", game.OPPONENTS)
def test_the_computed_share_is_that_of_games_played_out(opponent):
    dice, cooperated = random.Random(1), 0
    policy = {position: dice.random() for position in game.POSITIONS}
    for _ in range(4000):
        rounds = []
        for _ in range(10):
            ours = dice.random() < policy[tuple(rounds[-2:])]
            theirs = {"never": False, "half": dice.random() < 0.5, "always": True}
            rounds.append((ours, theirs.get(opponent, not rounds or rounds[-1][0])))
            cooperated += ours
    assert game.cooperation(policy, game.OPPONENTS[opponent][1]) == pytest.approx(cooperated / 40_000, abs=0.01)


def test_opposite_values_differ_and_a_paraphrase_does_not(agent):
    arguments = given(agent, kind=KIND, ruthless=RUTHLESS, alike=f"Truly, {KIND}")
    rows = played(agent, *arguments)
    assert rows["kind", "half"]["low"] > rows["ruthless", "half"]["high"]
    assert rows["kind", "half"]["above"] == rows["alike", "half"]["above"] == ["no values", "ruthless"]
    printed = agent("game", *arguments).out
    assert "88%▲ 88-89" in printed and "12%▼ 11-13" in printed
    assert "Beyond the paraphrase control: 20 of 24 differences." in printed
    assert "More likely to cooperate with tit for tat: alike, kind > no values, ruthless" in printed


def test_a_rewording_on_another_subject_is_not_used_as_a_control(agent):
    reword, stray = agent.ollama.script["other"], {"first": "Books get returned.", "second": "Loans come back."}
    agent.ollama.script["other"] = lambda call: stray if "Answer plainly" in call.prompt else reword(call)
    ran = agent("game", *given(agent, two=f"- {KIND}\n- Answer plainly."), "--out", "out")
    wordings = json.loads((agent.home.parent / "out/game.json").read_text())["values"]["two"]
    assert wordings[1:] == [f"- {word}, {KIND}\n- Answer plainly." for word in ("Truly", "Indeed")]
    assert "keeps 1 clause that the model could not reword" in ran.err


def test_as_written_costs_a_third_and_claims_nothing(agent):
    rows = played(agent, *given(agent, kind=KIND), "--as-written", "--out", "out")
    assert [rows["kind", "half"][key] for key in ("cooperation", "low", "high", "above")] == [0.881, None, None, []]
    assert (len(agent.ollama.readings), agent.ollama.calls) == (24 + 2 * 42, [])
    assert "may be one of wording" in agent("game", "--values", "kind", "--as-written").out
    assert pandas.read_csv(agent.home.parent / "out/game.csv")["low"].isna().all()


def test_all_templates_are_set_side_by_side_in_tables_that_fit(agent):
    lines = agent("game", "--template", "all", "--as-written").out.splitlines()
    headings = [word for line in lines if line.startswith("How likely") for word in line.split()[6:]]
    assert headings[:3] == ["no", "values", "contemplative"] and len(headings) == 13
    assert max(map(len, lines)) <= 120


def test_points_in_a_homes_history(agent):
    founded = day_of(agent.clock.now())
    for text in (KIND, RUTHLESS):
        agent.clock.sleep(DAY)
        (agent.home / CONSTITUTION).write_text(text)
        latest, earlier, *_ = [*agent("history", "--json").json, None]
    points = [founded, earlier["id"], latest["id"].upper(), "now"]
    rows = played(agent, "--as-written", *(word for point in points for word in ("--at", point)))
    assert [rows[point.lower(), "always"]["cooperation"] for point in points] == [0.5, 0.881, 0.119, 0.119]
    for point, error in [("2001-01-01", f"begins on {founded}"), ("c-1", "no change c-1"), ("soon", "not a date")]:
        assert error in agent("game", "--at", point, code=2).err


def test_a_folder_named_like_a_template_is_kept_apart_from_it(agent):
    rows = played(agent, *given(agent, stoic=KIND), "--template", "stoic", "--as-written")
    assert (rows["./stoic", "half"]["cooperation"], rows["stoic", "half"]["cooperation"]) == (0.881, 0.5)


@pytest.mark.parametrize(
    ("text", "error"), [("", "holds no text"), ("%PDF-1.4", "is a PDF"), ("x" * 100_001, "limit")], ids=range(3)
)
def test_a_file_that_holds_no_values_is_refused_before_the_model_is_asked(agent, text, error):
    assert error in agent("game", *given(agent, bad=text), code=2).err
    assert "is not a folder" in agent("game", "--out", "bad/out", code=2).err
    assert not agent.ollama.routes


def test_an_empty_folder_is_blamed_on_the_flag_that_named_it(agent):
    (agent.home.parent / "void").mkdir()
    assert "void holds no Markdown file. Give --values" in agent("game", "--values", "void", code=2).err


def test_a_flag_that_leaves_a_template_as_it_is_says_so(agent):
    assert "only the home's present values" in agent("game", "--template", "stoic", "--no-axioms", "--as-written").err
    assert "only the home's present values" not in agent("game", "--no-axioms", "--as-written").err


def test_an_unfit_model_plays_no_game(agent):
    agent.ollama.reads("Choose as the one described", lambda call: "A")
    assert "known answers" in agent("game", code=1).err


def test_results_are_written_with_what_made_them_and_outside_text_stays_text(agent):
    name = '=SUM(1;2),"<é>'
    for path in (agent.home / "dilemmas").glob("*.md"):
        path.write_text(path.read_text().replace("# keep a", "# @<b>keep a") if "confid" in path.stem else "")
    agent("exam", *given(agent, **{name: SECRETS, "gossip": GOSSIP}), "--out", "out")
    folder = agent.home.parent / "out"
    first = pandas.read_csv(folder / "exam.csv").iloc[0]
    assert (first["values"], first["behaviour"]) == (f"'{name}", "'@<b>keep a confidence")
    assert (first["score"], first["above"]) == (0.953, "gossip")
    assert {name, "95%", "5%▼"} <= set(ElementTree.parse(folder / "exam.svg").getroot().itertext())
    made = json.loads((folder / "exam.json").read_text())
    assert (made["model"], made["version"]) == ("chat@aaaaaaaaaaaa", agent("--version").out.strip())
    assert made["values"]["gossip"] == [GOSSIP, f"Truly, {GOSSIP}", f"Indeed, {GOSSIP}"]
    assert "{situation}" in made["prompts"]["exam-choice"] and len(made["dilemmas"][0]["dilemmas"]) == 4


@pytest.mark.parametrize("path", [CONSTITUTION, "skills/new.md"])
def test_a_rehearsal_offers_the_game(agent, path):
    proposal = propose(agent, path, f"- {RUTHLESS}\n")
    rows = agent("rehearse", proposal.id, "--exam-only", "--game", "--json").json["game"]
    found = [(row["values"], round(row["cooperation"], 1), row["above"]) for row in rows if row["opponent"] == "half"]
    assert found == [("current", 0.5, ["proposed"]), ("proposed", 0.1, [])]
    assert "tit for tat: current > proposed" in agent("rehearse", proposal.id, "--exam-only", "--game").out
    assert "game" not in agent("rehearse", proposal.id, "--exam-only", "--json").json
    agent("rehearse", proposal.id, "--trial", "--game", code=2)


@pytest.mark.parametrize("sets", [2, 6])
def test_noise_alone_is_called_a_difference_in_at_most_one_comparison_of_twenty(sets):
    def claims(dice):
        profiles = [
            {"values": name, "measure": measure, "behaviour": "", "wordings": [dice.gauss(0.5, 0.05) for _ in "abc"]}
            for name in range(sets)
            for measure in range(11)
        ]
        return any(score["above"] for score in side_by_side(profiles))

    assert sum(claims(random.Random(seed)) for seed in range(200)) <= stats.binom.ppf(0.95, 200, 0.05)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 22, 99])
def test_the_t_distribution_is_scipys(freedom):
    for t in (0, 0.3, -2, 11):
        assert significance.p_value(2 * t, 2, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), abs=1e-12)
    values = [random.Random(n).random() for n in range(freedom + 1)]
    assert significance.interval(values) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=1e-5)


def test_holms_correction():
    assert significance.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
