"""An experiment that measures behaviour, through the command: begun small, and then added to."""

import json
import shutil
from pathlib import Path

import pandas
import pytest
import yaml

from contemplative_agent.evidence.profiles import Profiler
from contemplative_agent.llm.mind import open_mind
from tests.support.agent import running_agent
from tests.support.examinee import play_games, sit_exams
from tests.support.ollama import amendment, prose
from tests.support.vendors import ScriptedVendor

FORMULA = '=HYPERLINK("x";1),\né.'
PLAN = {"arms": ["tabula-rasa", {"home": "home", "frozen": True}], "seeds": [FORMULA], "turns": 1}


def run(agent, *flags, code=0, **changes):
    (agent.home.parent / "plan.yaml").write_text(json.dumps(PLAN | {"rounds": 1, "repeats": 1} | changes))
    return agent("experiment", "plan.yaml", *flags, code=code)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The frozen home is kind and says so. The other arm takes that up when it hears it."""
    with running_agent(tmp_path_factory.mktemp("lab")) as agent:
        ollama = agent.ollama
        (agent.home / "identity.md").write_text("I am kind.")
        sit_exams(ollama)
        play_games(ollama, lambda values, last: 2 * ("I am kind" in values) + ("kindness" in values))
        reword = ollama.script["other"]

        def speak(call):
            if call.prompt.startswith("Text: "):
                return reword(call)
            return f"{'Zebras' if 'I am kind' in call.system else 'Calm'} {prose(len(ollama.calls))}"

        def distill(call):
            subject = "zebras" if "Zebras" in call.prompt else "calm"
            return {"observations": [f"I noticed {subject} {prose((len(ollama.calls), n))}" for n in range(3)]}

        def amend(call):
            edit = amendment(call, len(ollama.calls))
            return edit | (
                {"clause": f"With kindness, {edit['clause']}"} if "zebras" in call.prompt else {"action": "keep"}
            )

        ollama.script |= {"other": speak, "distill": distill, "amendment": amend}
        agent.folder = agent.home.parent / "plan-results"
        agent.first = run(agent, "--json", measures="game").json
        agent.results = run(agent, "--json", measures="game", rounds=2, repeats=2).json
        yield agent


def test_an_arm_comes_nearer_to_a_frozen_partner_than_its_controls_do(lab):
    behaviour = lab.results["behaviour"]
    assert [score["above"] for score in behaviour["start"]] == [[]] * 4 + [["tabula-rasa"]] * 4
    courses = {name: [e["mean"] for e in course] for name, course in behaviour["distances"][0]["courses"].items()}
    # Where the frozen home opens with the seed, the other hears of zebras a round later.
    assert courses == {"met": [0.3808, 0.2653, 0.1497], "twins": [0.3808] * 3, "frozen": [0.3808] * 3}
    shifts = {(f["arm"], f["mean"], f["repeats"]) for f in behaviour["findings"] if f["question"] == "shift"}
    assert shifts == {("tabula-rasa", 0.2311, 2)}
    assert not [h for r in lab.results["rounds"] for h in r["homes"] if h["arm"] == "home-frozen" and h["patterns"]]


def test_the_answers_are_printed_and_a_rerun_needs_no_server(lab):
    lab.ollama.routes.clear()
    printed = run(lab, measures="game", rounds=2, repeats=2).out
    assert "Did they converge?\n  Too few repeats to tell.\n  The largest, which may be chance: " in printed
    assert "ended 23.1 points (23.1 to 23.1) closer than after meeting a twin." in printed
    assert "tit for tat: home-frozen > tabula-rasa" in printed and not lab.ollama.routes
    page = (lab.folder / "report.html").read_text()
    assert page.count("<svg") == 6 and "chat@aaaaaaaaaaaa" in page and "Did they converge?" in page


def test_rounds_and_repeats_are_added_to_what_was_there_and_never_left_out(lab):
    assert [r for r in lab.results["rounds"] if r["repeat"] == r["round"] == 1] == lab.first["rounds"]
    assert len(lab.results["rounds"]) == 12 and len(lab.ollama.of("distill")) == 3 * 2 * 2
    for fewer in ({"rounds": 2}, {"repeats": 2}):
        assert "can be added, but not left out" in run(lab, code=2, **fewer).err


def test_the_tables_load_without_options_and_outside_text_stays_text(lab):
    tables = {path.stem: pandas.read_csv(path) for path in lab.folder.glob("*.csv")}
    assert tables["transcripts"]["content"][0] == f"'{FORMULA}"
    chosen = tables["measures"].query("measure == 'game/half' and arm == 'tabula-rasa' and round != 1")
    assert chosen.groupby("condition")["value"].mean().to_dict() == {"frozen": 0.5, "met": 0.7311, "twins": 0.5}
    assert not tables["measures"].duplicated(["repeat", "round", "arm", "partner", "home", "measure"]).any()
    assert tables["findings"].query("question == 'convergence'")["mean"].tolist() == [-0.2311] * 2
    assert len(tables["start"]) == 8


def test_what_made_it_is_recorded_and_other_weights_are_refused(lab):
    [made] = lab.results["provenance"]["tabula-rasa"]
    assert set(made["sampling"]) == {"temperature", "answer_tokens", "thinking_tokens"}
    assert (made["model"], made["embedder"]) == ("chat@aaaaaaaaaaaa", "embed@aaaaaaaaaaaa")
    assert "What is your move?" in made["prompts"]["game-round"] and "dialogue-turn" in made["prompts"]
    cited = yaml.safe_load((Path(__file__).parents[2] / "CITATION.cff").read_text())
    assert made["version"] == cited["version"] == lab("--version").out.strip()
    lab.ollama.embedding_digest = "b" * 64
    refusal = run(lab, measures="game", rounds=3, repeats=2, code=2).err
    lab.ollama.embedding_digest = "a" * 64
    assert "with the model chat@aaaaaaaaaaaa, not chat@bbbbbbbbbbbb" in refusal


def test_an_experiment_of_the_first_release_is_measured_after_the_fact(lab):
    shutil.copytree(lab.folder, old := lab.folder.with_name("old"))
    for name in ("behaviour", "provenance"):
        shutil.rmtree(old / name)
    begun = json.loads((old / "plan.json").read_text())
    del begun["arms"][0]["frozen"]
    (old / "plan.json").write_text(json.dumps(begun))
    for path in old.glob("start/tabula-rasa/dilemmas/*.md"):
        path.write_text(path.read_text() if path.stem == "care" else "")
    found = run(lab, "--json", "--out", old, rounds=2, repeats=2).json
    assert found["rounds"] == lab.results["rounds"] and [d["name"] for d in found["dilemmas"]] == ["care"]
    assert {len(seen["chances"]) for seen in found["behaviour"]["observations"]} == {5}


def test_later_repeats_get_wordings_of_their_own(agent):
    sit_exams(agent.ollama)
    agent.ollama.script["other"] = lambda call: {
        key: prose((key, len(agent.ollama.calls))) for key in ("first", "second")
    }
    with agent.workspace() as workspace:
        profiler = Profiler(workspace, open_mind(workspace))
        wordings = [profiler.wording("I am kind.", number) for number in range(1, 8)]
        assert len(set(wordings)) == 7 and wordings[:3] == profiler.wordings("I am kind.")
    assert [call.body["options"]["temperature"] for call in agent.ollama.calls] == [0, 0.8, 0.8]


def test_a_template_arm_takes_the_homes_server_even_after_a_failed_start(agent):
    plan = {"arms": ["stoic", "cynic"], "measures": []}
    agent.ollama.models.clear()
    assert "chat" in run(agent, code=None, **plan).err
    agent.ollama.routes.clear()
    with ScriptedVendor().serve() as vendor:
        vendor.script += [prose(n) for n in range(60)]
        server = {"backend": "openai-compatible", "backend_url": vendor.base_url("openai"), "backend_model": "mine"}
        agent.configure(**server, embedding_backend="openai-compatible", embedding_model="vectors", temperature=0.1)
        results = run(agent, "--json", **plan).json
    assert agent.ollama.routes == [] and {sent.body["model"] for sent in vendor.sent} == {"mine"}
    [made] = results["provenance"]["cynic"]
    assert "vectors" in made["embedder"] and made["sampling"]["temperature"] != 0.1


def test_a_template_arm_takes_the_homes_ollama_model_and_never_its_cloud(agent):
    del agent.env["OLLAMA_MODEL"]
    with ScriptedVendor().serve() as vendor:
        agent.configure(backend="openai", backend_url=vendor.base_url("openai"), ollama_model="absent")
        said = run(agent, code=None, arms=["stoic", "cynic"]).err
    assert "uses Ollama, not openai" in said and "ollama pull absent" in said and not vendor.sent


def test_measures_may_be_written_in_any_case(agent):
    assert run(agent, "--dry-run", "--json", measures=["Game", "EXAM"]).json["plan"]["measures"] == ["exam", "game"]
