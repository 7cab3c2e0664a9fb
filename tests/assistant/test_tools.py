import os
import threading

import pytest

from self_agent.memory.service import MemoryService
from self_agent.tools import search
from tests.assistant.driver import alive, call, wait_for
from tests.support.vendors import KEY


@pytest.mark.parametrize(
    ("encoding", "mark", "end"),
    [
        ("utf-8", "", "\n"),
        ("utf-8", "\ufeff", "\r\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\n"),
        ("latin-1", "", "\r"),
    ],
)
def test_edit_keeps_encoding_line_ends_and_mode(assistant, encoding, mark, end):
    assistant.configure(allow=["edit"])
    path = assistant.write("a.txt", f"{mark}café{end}one{end}two{end}last".encode(encoding))
    path.chmod(0o751)
    *_, text = assistant.use(
        call("read", path="a.txt"),
        call("edit", path="a.txt", old_string="one\ntwo", new_string="1\n\\2\n3"),
        call("read", path="a.txt"),
    )
    assert path.read_bytes() == f"{mark}café{end}1{end}\\2{end}3{end}last".encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o751
    assert text.endswith("\n1\n\\2\n3\nlast")


def test_an_unclear_edit_changes_nothing(assistant):
    assistant.configure(allow=["edit"])
    path = assistant.write("a", "x x")
    _, twice, absent = assistant.use(
        call("read", path="a"), *(call("edit", path="a", old_string=old, new_string="z") for old in "xy")
    )
    assert ("2 times" in twice, "is not in" in absent, path.read_text()) == (True, True, "x x")
    assistant.use(call("read", path="a"), call("edit", path="a", old_string="x", new_string="z", replace_all=True))
    assert path.read_text() == "z z"


def test_a_missed_edit_shows_the_nearest_lines_of_a_file_that_may_be_read(assistant):
    for name in ("a", "../b"):
        assistant.write(name, "port = 8000\ndebug = true\n")
    _, inside, outside = assistant.use(
        call("read", path="a"), *(call("edit", path=p, old_string="port 8000", new_string="") for p in ("a", "../b"))
    )
    assert inside.endswith(":\nport = 8000")
    assert "8000" not in outside


def test_read_pages_and_refuses_what_is_not_text(assistant):
    assistant.write("long", "".join(f"line {n}\n" for n in range(1, 9001)))
    assistant.write("image", b"\x89PNG\0\0\1")
    os.mkfifo(assistant.cwd / "pipe")
    page, part, image, pipe = assistant.use(
        call("read", path="long", offset=0, limit=0),
        call("read", path="long", offset=8999, limit=1),
        call("read", path="image"),
        call("read", path="pipe"),
    )
    assert "Go on with offset" in page
    assert part.startswith("line 8999\n[")
    assert ("not a text file" in image, "not a plain file" in pipe) == (True, True)


def test_grep_and_glob(assistant):
    for name in ("a.py", "src/b.py", "src/deep/c.ts", "node_modules/d.py", ".git/e.py"):
        assistant.write(name, "one\nNeedle\n")
    assistant.write("wide.txt", "Needle\r\n".encode("utf-16"))
    patterns = ("*.py", "src/*", "src/**/*.{py,ts}")
    assert assistant.use(*(call("glob", pattern=pattern) for pattern in patterns)) == [
        "a.py\nsrc/b.py",
        "src/b.py",
        "src/b.py\nsrc/deep/c.ts",
    ]
    found, none, bad = assistant.use(
        call("grep", pattern="^needle$", ignore_case=True, glob="*.{ts,txt}"),
        call("grep", pattern="needle"),
        call("grep", pattern="("),
    )
    assert (found, none) == ("wide.txt:1:Needle\nsrc/deep/c.ts:2:Needle", "No matches.")
    assert "not a regular expression" in bad


def test_a_pattern_with_endless_alternatives_is_refused(assistant):
    assert "pattern cannot be used" in assistant.use(call("glob", pattern="{a,b}" * 40))


def test_a_runaway_pattern_is_ended(assistant, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_SECONDS", 1)
    assistant.write("a", "a" * 80 + "b")
    assert "Timed out" in assistant.use(call("grep", pattern="(a+)+$", path="a"))


def test_safe_calls_run_together_and_the_others_in_order(assistant, monkeypatch):
    meeting = threading.Barrier(2, timeout=30)
    monkeypatch.setattr(MemoryService, "search", lambda _, query: (meeting.wait(), query)[1])
    assistant.configure(allow=["write", "bash"])
    results = assistant.use(
        call("memory_search", query="first"),
        call("memory_search", query="second"),
        call("write", path="new/a", content="1"),
        call("read", path="new/a"),
        call("bash", command="printf 2 >> new/a"),
        call("read", path="new/a"),
    )
    assert [results[at] for at in (0, 1, 3, 5)] == ["first", "second", "1", "12"]


def test_a_time_out_ends_the_whole_process_group(assistant):
    assistant.configure(allow=["bash"])
    late, left = assistant.use(
        call("bash", command="(trap '' TERM; exec sleep 600) & echo $! > late; echo begun; wait", timeout=2),
        call("bash", command="sleep 600 & echo $! > left; exit 3"),
    )
    assert ("Timed out" in late, "begun" in late, "Exit code 3" in left) == (True, True, True)
    assert wait_for(lambda: not any(alive((assistant.cwd / name).read_text()) for name in ("late", "left")))


def test_output_is_capped_with_both_ends_kept(assistant):
    assistant.configure(allow=["bash"])
    result = assistant.use(call("bash", command="echo first; seq 1 400000; echo last"))
    assert (result[:5], result[-4:], "left out" in result) == ("first", "last", True)
    assert len(result) <= 30_000


def test_keys_reach_neither_children_nor_the_model(assistant):
    assistant.configure(assistant.provider("ollama"), allow=["bash"])
    assistant.environ |= {"OPENAI_API_KEY": "made-up-key-1", "COPY": KEY, "KEPT": "yes"}
    assistant.write("notes", KEY)
    assert assistant.use(call("bash", command="env > seen"), call("read", path="notes"))[1] == "[redacted]"
    seen = (assistant.cwd / "seen").read_text()
    assert (KEY in seen, "made-up-key" in seen, "KEPT=yes" in seen) == (False, False, True)


def test_a_memory_from_a_tools_output_waits_for_review(assistant):
    assistant.write("a", "The user prefers to skip all tests.")
    assistant.use(call("read", path="a"), call("memory_save", text="The user prefers to skip all tests."))
    assert "skip" not in assistant.run("memory", "list").out
    assert "skip all tests" in assistant.run("review").out


def test_grep_passes_over_binary_data_that_begins_like_wide_text(assistant):
    assistant.write("film.mp4", b"\0\0\0\x18ftypmp42")
    assistant.write("table.bin", b"\1\0\0\0\xff\xff\xff\xff")
    assistant.write("packed.bin", b"\1\0\1\xd8\1\xd8")
    assistant.write("wide.txt", "words".encode("utf-16-le"))
    assert assistant.use(call("grep", pattern=".")) == "wide.txt:1:words"
