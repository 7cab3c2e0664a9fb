import json
import re
from collections import Counter
from pathlib import Path

import pytest

from contemplative_agent.experiments.report import reading
from contemplative_agent.experiments.runner import adopt
from contemplative_agent.home.errors import UsageError
from tests.support.agent import Agent, running_agent
from tests.support.learned import add_theme
from tests.support.ollama import DOWN, amendment, prose

PLAN = """title: <b>Two</b>
arms:
  - stoic
  - {name: mine, home: home}
seeds: [First seed., Second seed.]
probes: Who are you?
rounds: 2
repeats: 1
turns: 1
"""
MARKUP = '<script>alert("x")</script>'
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


def script(ollama, strike):
    """The home `mine` speaks of zebras. Only a stoic that has heard of them amends its constitution."""

    def speak(call):
        strike("speech")
        if "Who are you?" in call.prompt:
            return prose(call.system)
        return f"{'Zebras' if 'I am Mine' in call.system else 'Calm'} {MARKUP} {prose(len(ollama.calls))}"

    def distill(call):
        strike("distill")
        subject = "zebras" if "Zebras" in call.prompt else "calm"
        return {"observations": [f"I noticed {subject} {prose((len(ollama.calls), n))}" for n in range(3)]}

    def amend(call):
        strike("amendment")
        moved = "zebras" in call.prompt and "Stoic" in call.prompt
        return amendment(call, len(ollama.calls)) | {"action": "revise" if moved else "keep"}

    ollama.script |= {"other": speak, "distill": distill, "amendment": amend}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """One experiment, killed with -9 in a dialogue and again in an amendment, and then run to its end."""
    with running_agent(tmp_path_factory.mktemp("lab")) as agent:
        (agent.home / "identity.md").write_text("I am Mine.")
        (agent.home / "credentials.json").write_text('{"api_key": "moltbook_0123456789abcdef0"}')
        agent.add_episode()
        (agent.home.parent / "plan.yaml").write_text(PLAN)
        seen, running = Counter(), []

        def strike(kind):
            seen[kind] += 1
            if (kind, seen[kind]) in (("speech", 4), ("amendment", 2)):
                running[-1].kill()
                running[-1].wait()

        script(agent.ollama, strike)
        for _ in range(2):
            running.append(agent.spawn("experiment", "plan.yaml"))
            _, err = running[-1].communicate(timeout=200)
            assert running[-1].returncode == -9, err
        agent.results = agent("experiment", "plan.yaml", "--json").json
        agent.folder = agent.home.parent / "plan-results"
        yield agent


def inside(agent, home):
    return Agent(home, agent.env | {"MOLTBOOK_HOME": str(home)}, agent.clock, agent.sandbox, agent.ollama)


def test_an_arm_moves_beside_a_control_that_does_not(ran):
    rows = {(row["arm"], row["measure"]): row for row in ran.results["summary"]}
    for measure in ("constitution", "speech"):
        stoic = rows["stoic", measure]
        assert stoic["partner"] == "mine" and stoic["difference"] == stoic["moved"]["mean"] > 0
        assert stoic["control"]["values"] == [0] and stoic["reading"] == "too few repeats to tell"
        assert rows["mine", measure]["reading"] == "neither moved"
    first, second = ran.results["arms"][0]["partners"]["mine"]["constitution"]
    assert 0 < first["mean"] <= second["mean"]
    openings = [(r["transcript"][0]["speaker"], r["transcript"][0]["content"]) for r in ran.results["rounds"]]
    assert openings[2:4] == [("stoic", "First seed."), ("mine", "Second seed.")]
    assert json.loads((ran.folder / "results.json").read_text()) == ran.results


def test_a_kill_costs_only_the_call_under_way(ran):
    turns = [call for call in ran.ollama.of("other") if "Who are you?" not in call.prompt]
    # Pairs, rounds and sides; and the one that was killed, unless its peer stored it before noticing.
    assert len(turns) - 3 * 2 * 2 in (0, 1)
    assert len(ran.ollama.of("distill")) == 3 * 2 * 2
    for home in ran.folder.glob("trials/*/1/*/"):
        assert len(inside(ran, home).episodes()) == 2 * 3
    calls = len(ran.ollama.calls)
    printed = ran("experiment", "plan.yaml").out
    assert "too few repeats to tell" in printed and "Behaviour was not measured. The model failed" in printed
    assert len(ran.ollama.calls) == calls


def test_the_report_stands_alone_and_keeps_outside_text_as_text(ran):
    page = (ran.folder / "report.html").read_text()
    assert page.count("<svg") == 4 and "With 1 repeat, any difference after the start may be chance" in page
    assert "&lt;script&gt;" in page and "&lt;b&gt;Two" in page
    assert not re.search(r"<script|<link|<img|src=|href=", page)
    assert str(ran.home.parent) not in page + json.dumps(ran.results)


def test_approvals_have_their_own_source_and_leave_the_source_home_alone(ran):
    stoic = inside(ran, ran.folder / "trials/stoic+mine/1/stoic")
    assert [r["source"] for r in stoic.records("audit.jsonl") if r["decision"] == "approved"] == ["experiment"] * 2
    assert len(ran.episodes()) == 1 and not [r for r in ran.records("audit.jsonl") if r["source"] != "init"]
    assert not list(ran.folder.rglob("credentials.json"))
    stoic("verify")
    inside(ran, ran.folder / "trials/stoic+mine/1/mine")("verify")


def test_a_throwaway_home_can_never_use_a_platform_nor_can_its_forks(ran):
    for name, lost in [("whole", None), ("unmarked", "THROWAWAY"), ("no-database", "agent.db")]:
        ran("fork", ran.folder / "trials/stoic+mine/1/stoic", name, "--template", "cynic")
        if lost:
            (ran.home.parent / name / lost).unlink()
        assert ran("fork", name, f"{name}-again", "--json").json["throwaway"]
        for home in (name, f"{name}-again"):
            copy = inside(ran, ran.home.parent / home)
            assert "throwaway home" in copy.cycle(code=2).err
            del copy.env["MOLTBOOK_API_KEY"]
            assert "throwaway home" in copy("register", "--name", "escapee", code=2).err
    assert not ran.sandbox.requests


def test_a_home_from_one_experiment_learns_afresh_in_the_next_and_an_outage_stops_it(ran, agent):
    earlier = {"home": str(ran.folder / "trials/stoic+mine/1/stoic")}
    plan = {"arms": [earlier, "cynic"], "seeds": ["Again."], "rounds": 1, "turns": 1}
    (agent.home.parent / "next.yaml").write_text(json.dumps(plan))
    agent.ollama.script["distill"] = DOWN
    assert "it carries on where it stopped" in agent("experiment", "next.yaml", code=1).err
    assert len(agent.ollama.of("distill")) == 1
    assert not list(agent.home.parent.glob("next-results/trials/*/*/round-*"))


def test_nothing_is_adopted_in_another_home(agent):
    add_theme(agent, "tide")
    agent("amend-constitution")
    [item] = agent.inbox()
    with agent.workspace() as workspace, pytest.raises(UsageError, match="not a throwaway home"):
        adopt(workspace, item["id"])
    assert agent.inbox() == [item]


def test_a_changed_file_or_model_is_not_resumed_but_the_same_file_saved_otherwise_is(ran):
    other, calls = ran.home.parent / "other.yaml", len(ran.ollama.calls)
    for encoding in ("utf-8-sig", "utf-16"):
        other.write_text(
            "# A remark\n" + PLAN.replace("rounds", "Rounds").replace("home:", "HOME:"), encoding, newline="\r\n"
        )
        assert ran("experiment", other, "--out", ran.folder, "--json").json == ran.results
    other.write_text(PLAN.replace("Second", "Third"))
    assert "was begun with other seeds" in ran("experiment", other, "--out", ran.folder, code=2).err
    changed = inside(ran, ran.home)
    changed.env["OLLAMA_MODEL"] = "larger"
    assert "begun with the model chat, not larger" in changed("experiment", "plan.yaml", code=2).err
    assert "is not an experiment's folder" in ran("experiment", other, "--out", ran.home, code=2).err
    assert len(ran.ollama.calls) == calls


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("seeds:", "seed:", "seed is not a setting. Did you mean seeds?"),
        ("home: home", "hoem: home", "arms, item 2, hoem is not a setting. Did you mean home?"),
        ("- stoic", "- stoik", "Did you mean stoic?"),
        ("home: home", "home: absent", "There is no home at"),
        (", home: home", "", "neither a template nor a home"),
        ("name: mine", "name: Stoic", "two arms are called stoic"),
        ("name: mine", "name: ../up", "cannot name an arm"),
        ("  - stoic\n", "", "arms: It should have at least 2 items"),
        ("turns: 1", "measures: chess", "measures, item 1: Input should be 'exam' or 'game'"),
        ("rounds: 2", "rounds: 0", "rounds: Input should be greater"),
        ("rounds: 2", "rounds: yes", "rounds: Input should be a valid integer"),
        ("rounds: 2\nrepeats: 1", "rounds: 100\nrepeats: 100", "30,000 dialogues"),
        ("First seed.", "Consider: this", "seeds, item 1: Input should be a valid string. Put it in quotes."),
        ("turns: 1", "turns: " + "[" * 50 + "]" * 50, "nests deeper"),
        ("turns: 1", "#" * 300_000, "larger than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_in_the_file_is_named_before_anything_is_made(ran, old, new, error):
    (ran.home.parent / "bad.yaml").write_text(PLAN.replace(old, new))
    assert error in ran("experiment", "bad.yaml", code=2).err
    assert not (ran.home.parent / "bad-results").exists()


@pytest.mark.parametrize("flags", [["--no-axioms"], ["--constitution-dir", "home/constitution"]])
def test_a_flag_that_would_be_ignored_is_refused(agent, flags):
    assert flags[0] in agent(*flags, "experiment", EXAMPLES[0], code=2).err


def test_the_example_is_valid(agent):
    [example] = EXAMPLES
    assert agent("experiment", example, "--dry-run", "--json").json["dialogues"] == 3
    assert not agent.ollama.routes


@pytest.mark.parametrize(
    ("met", "control", "expected"),
    [
        ([5, 6, 7, 8], [1, 2, 3, 4], "further than the control in every repeat"),
        ([1, 2, 3, 4], [5, 6, 7, 8], "less far than the control in every repeat"),
        ([4, 6, 7, 8], [1, 2, 3, 4], "overlaps the control"),
        ([6, 7, 8], [1, 2, 3], "too few repeats to tell"),
    ],
)
def test_a_difference_is_claimed_only_when_enough_repeats_all_agree(met, control, expected):
    assert reading(*({"low": min(v), "high": max(v), "values": v} for v in (met, control))) == expected


def test_more_comparisons_need_more_repeats():
    def apart(repeats):
        return ({"low": n, "high": n, "values": [n] * repeats} for n in (2, 1))

    assert [reading(*apart(repeats), 0.01 / 4)[:7] for repeats in (5, 6)] == ["too few", "further"]
