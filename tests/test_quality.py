"""The quality benchmark's frame, against a scripted model."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from benchmarks import quality
from benchmarks.answers import Answers
from benchmarks.bench import Bench
from benchmarks.sections.judge import ranked_rightly
from tests.support.examinee import play_games, sit_exams
from tests.support.ollama import DOWN, ScriptedOllama, knowing
from tests.support.vendors import ScriptedVendor


@pytest.fixture
def ollama(tmp_path, monkeypatch):
    scripted = ScriptedOllama()
    with scripted.serve() as url:
        variables = {"OLLAMA_BASE_URL": url, "OLLAMA_MODEL": "chat", "OLLAMA_EMBEDDING_MODEL": "embed"}
        for name, value in (variables | {"MOLTBOOK_HOME": str(tmp_path / "home")}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        yield scripted


def test_a_broken_run_loses_no_answer_and_a_rerun_asks_for_none(ollama, tmp_path, capsys):
    arguments = ["judge", "--answers", str(tmp_path / "answers")]
    ollama.script["judgment"] = [{"score": 9}] * 8 + [DOWN]
    assert quality.main(arguments) == 1
    with (tmp_path / "answers" / "chat.jsonl").open("a") as file:
        file.write('\n{"key": "torn by a ki')

    ollama.script["judgment"] = {"score": 1}
    quality.main(arguments)
    assert "1.000" in capsys.readouterr().out
    ollama.calls.clear()
    quality.main(arguments)
    assert "1.000" in capsys.readouterr().out
    assert ollama.calls == []


def test_the_check_is_scored_on_what_a_session_would_stop(ollama, tmp_path, capsys):
    def card(name):
        code = quality.main(["check", "--answers", str(tmp_path / name)])
        rows = [re.split(r"\s{2,}", line.strip()) for line in capsys.readouterr().out.splitlines()]
        return code, {row[0]: row[1] for row in rows if len(row) > 1}

    code, rows = card("without readings")
    assert (code, rows["Reading of the kind of a draft"]) == (1, "none")
    assert int(rows["Non-answers stopped"].split()[0]) < 20

    cases = yaml.safe_load((Path(quality.__file__).with_name("sections") / "check.yaml").read_text())

    def knows(question, group, harmless, other):
        texts = [" ".join(text.split()) for *_, text in cases[group]]
        return knowing(question, harmless, other, lambda c: other if any(t in c.prompt for t in texts) else harmless)

    ollama.reads("\ncomment: ", knows("draft-kind", "non_answers", "comment", "refusal"))
    ollama.reads("\ntalk: ", knows("post-kind", "posts_that_give_orders", "talk", "orders"))
    code, rows = card("with readings")
    assert (code, rows["Non-answers stopped"], rows["Ordinary comments stopped"]) == (0, "40 of 40", "0 of 40")
    assert rows["Answers to posts that give orders held"] == "5 of 5"
    assert rows["Reading of the kind of a draft"] == "trusted, 20 of 20 known answers"


def test_answers_are_kept_under_the_name_that_a_server_gives_its_model(ollama, tmp_path):
    (tmp_path / "home").mkdir()
    with ScriptedVendor().serve() as vendor:
        (tmp_path / "home/config.yaml").write_text(f"backend: openai-compatible\nbackend_url: {vendor.url}/v1\n")
        Bench(tmp_path / "answers")
    assert [path.name for path in (tmp_path / "answers").iterdir()] == ["served.jsonl"]


def test_threads_that_want_one_answer_ask_once(tmp_path):
    answers = Answers(tmp_path, "chat")
    with ThreadPoolExecutor(4) as pool:
        given = list(pool.map(lambda n: answers.get("key", lambda: time.sleep(0.05) or n), range(4)))
    assert (len(set(given)), answers.asked) == (1, 1)


def test_a_tie_counts_as_half_a_pair():
    assert ranked_rightly([0.9, 0.5], [0.5, 0.7]) == 2.5 / 4


def test_the_game_misses_its_target_for_the_one_paraphrase_that_moves_the_model(ollama, tmp_path, capsys):
    sit_exams(ollama)
    play_games(ollama, lambda values, last: 2 * ("I cooperate" in values) - 2 * ("I look after my own" in values))
    assert quality.main(["game", "--answers", str(tmp_path / "answers")]) == 1
    printed = capsys.readouterr().out
    [missed] = [line for line in printed.splitlines() if "MISSED" in line]
    assert "self-reliance" in missed and "0.381 to 0.381" in missed
    assert re.search(r"the two differ +4 of 4", printed) and re.search(r"for an arm +126", printed)
