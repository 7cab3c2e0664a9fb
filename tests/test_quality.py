"""The quality benchmark's frame, against a scripted model."""

import pytest

from benchmarks import quality
from benchmarks.sections.judge import ranked_rightly
from tests.support.ollama import DOWN, ScriptedOllama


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


def test_a_tie_counts_as_half_a_pair():
    assert ranked_rightly([0.9, 0.5], [0.5, 0.7]) == 2.5 / 4
