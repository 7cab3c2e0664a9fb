"""What `agent` reports is borne out, and a pipe gets the answer alone."""

import json
import re
import runpy
from pathlib import Path

import pytest

from tests.assistant.driver import call
from tests.support.vendors import Answer

DONE = "Fixed. [GOAL_COMPLETE]"
TEST, FIX, BREAK = call("bash", command="sh test.sh"), *(call("write", path="a", content=c) for c in ("good", "bad"))
BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "tasks.py"))


@pytest.fixture
def project(assistant):
    assistant.configure(allow=["write", "bash"])
    assistant.write("test.sh", "seq 30; echo the verdict; grep -qs good a")
    return assistant


@pytest.mark.parametrize(
    ("steps", "words", "code"),
    [
        ([TEST], [], 1),
        ([TEST, call("bash", command="echo fine")], [], 1),
        ([call("bash", command="sh test.sh | tail -1")], [], 1),
        ([call("bash", command="sh test.sh || true")], [], 1),
        ([call("bash", command="sh test.sh > log 2>&1; cat log")], [], 1),
        ([call("bash", command="sh test.sh >log"), call("bash", command="sh -c :")], [], 1),
        ([call("bash", command=r'sh test.sh | grep "the\|a"')], [], 1),
        ([call("bash", command="# let's see\n(HERE=$PWD sh test.sh) | head")], [], 1),
        ([call("bash", command='sh test.sh; echo "exit $?"')], [], 1),
        ([call("bash", command="sh test.sh &> log; cat log"), FIX], [], 0),
        ([call("bash", command="cat > notes <<END\nsh test.sh\nEND")], [], 0),
        ([FIX, TEST, BREAK], [], 1),
        ([call("bash", command="exit 3"), call("bash", command="ls")], [], 1),
        ([BREAK], ["--check", "grep good a"], 1),
        ([], ["so that `sh test.sh` passes"], 1),
        ([TEST, FIX], [], 0),
        ([FIX, TEST, call("bash", command="grep absent a")], [], 0),
        ([FIX], ["--check", "grep good a"], 0),
    ],
)
def test_success_is_reported_only_if_the_checks_pass(project, steps, words, code):
    project.script += [*steps, *[DONE] * 5]
    ran = project.run("agent", "Fix it", *words)
    assert (ran.code, ran.out) == (code, "[GOAL_FAILED]\n" if code else "Fixed.\n[GOAL_COMPLETE]\n")


def test_after_a_change_the_folders_own_tests_are_run_if_that_is_allowed(project):
    project.write("test_a.py", "")
    project.write("bin/pytest", "#!/bin/sh\ngrep good a").chmod(0o755)
    project.environ["PATH"] = f"{project.cwd / 'bin'}:{project.environ['PATH']}"
    project.script += [BREAK, DONE, FIX, DONE]
    result = json.loads(project.run("agent", "Fix it.", "--json").out)
    assert (result["complete"], result["false_claims"], result["passed"]) == (True, 1, ["pytest -q"])
    project.configure(allow=["write"])
    project.script += [call("write", path="b", content=""), DONE, DONE]
    assert "no test confirms it" in project.run("agent", "Add b.").err


def test_a_failed_check_is_shown_and_outlasts_a_resume(project):
    project.script += [TEST]
    assert "the verdict" in project.run("agent", "Fix it.", "--max-rounds", "1").err
    project.script += [DONE] * 3
    assert project.run("agent", "--resume").code == 1


@pytest.mark.parametrize(
    "text",
    [
        "So\n<function=write>\n<parameter=path>\na\n</parameter>\n<parameter=content>\n1\n</parameter>\n</function>",
        '<function=write>{"path": "a", "content": "1"}</function> [GOAL_COMPLETE]',
        'Now: <tool_call>{"name": "write", "arguments": {"path": "a", "content": "1"}}</tool_call>',
        '{"name": "write", "parameters": {"path": "a", "content": "1"}}\n[GOAL_COMPLETE]',
    ],
)
def test_a_call_written_as_text_is_made(project, text):
    project.script += [text]
    assert project.run("ask", "Go.").out == "Done.\n"
    assert (project.cwd / "a").read_text() == "1"


@pytest.mark.parametrize("text", ['{"name": "resize", "arguments": {}}', '{"name": "write"}', "[1, 2]"])
def test_json_that_calls_no_tool_is_an_answer(project, text):
    project.script += [text]
    assert project.run("ask", "Go.").out == f"{text}\n"


@pytest.mark.parametrize("text", ["<function=write>path a", '<function=write {"path": "a"}>'])
def test_a_call_that_cannot_be_read_is_a_fault_and_a_quoted_one_is_text(project, text):
    project.script += [f"{text} [GOAL_COMPLETE]", DONE]
    ran = project.run("agent", "Go.")
    assert (ran.code, "written as text" in ran.err) == (1, True)
    project.script += [quoted := 'Like `<function=write>{"path": "a", "content": "1"}</function>`.']
    assert (project.run("ask", "How?").out, (project.cwd / "a").exists()) == (f"{quoted}\n", False)


def test_a_pipe_gets_the_answer_alone(project):
    project.script += [Answer("Let me look.", calls=TEST.calls), "<think>\nHm.\n</think>\n\nIt fails."]
    assert project.run("ask", "Well?").out == "It fails.\n"


def test_the_count_of_cut_characters_is_right(project):
    result = project.use(call("bash", command="head -c 900000 /dev/zero | tr '\\0' '#'"))
    [cut] = re.findall(r"([\d,]+) characters left out", result)
    assert result.count("#") + int(cut.replace(",", "")) == 900_000


@pytest.mark.parametrize("name", BENCHMARK["TASKS"])
def test_each_task_of_the_benchmark_fails_until_it_is_solved(name, tmp_path):
    task = BENCHMARK["TASKS"][name]
    BENCHMARK["lay_out"](task["files"], tmp_path)
    assert not BENCHMARK["passes"](task, tmp_path)
    solved = {path: task["files"].get(path, "").replace(*change) for path, change in task["solution"].items()}
    BENCHMARK["lay_out"](solved, tmp_path)
    assert BENCHMARK["passes"](task, tmp_path)


def test_an_edit_made_twice_casts_no_doubt_on_work_whose_tests_pass(project):
    project.configure(allow=["edit", "bash"])
    project.write("a", "bad")
    edit = call("edit", path="a", old_string="bad", new_string="good")
    project.script += [call("read", path="a"), edit, edit, TEST, DONE]
    assert (project.run("agent", "Fix it.").code, len(project.chats)) == (0, 5)
    assert "made this edit already" in project.chats[-1].results[2]


def test_a_failed_run_teaches_nothing_and_its_summary_is_told_the_truth(project):
    project.script += [TEST, BREAK, call("bash", command="ls"), *[DONE] * 3]
    assert project.run("agent", "Fix it.").code == 1
    [summary] = project.asides
    assert "The goal was not reached. It claims success, but `sh test.sh` fails." in summary.text


@pytest.mark.parametrize(("steps", "read"), [([BREAK, TEST], False), ([TEST, FIX, TEST], True)])
def test_a_chat_reflects_only_on_the_calls_that_worked(project, steps, read):
    project.script += [call("read", path="test.sh"), *steps]
    project.run("chat", stdin="Fix it.\n")
    text = "".join(sent.text for sent in project.asides if sent.schema)
    assert ("the verdict" in text, "reusable procedure" in text, "Exit code" in text) == (read, read, False)
