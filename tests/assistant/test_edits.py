"""No file is changed unseen, and a turn's edits can be taken back."""

import pytest

from tests.assistant.driver import call

READ = call("read", path="a")
CHANGES = [call("write", path="a", content="new"), call("edit", path="a", old_string="old", new_string="new")]


@pytest.fixture(autouse=True)
def allowed(assistant):
    assistant.configure(allow=["write", "edit", "bash"])


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_is_changed_only_as_it_was_read(assistant, change):
    path = assistant.write("a", "old")
    unread, _, _, stale = assistant.use(change, READ, call("bash", command="echo er >> a"), change)
    assert ("not been read" in unread, "changed since" in stale, path.read_text()) == (True, True, "older\n")
    assistant.use(READ, change)
    assert path.read_text().startswith("new")


def test_a_file_that_was_read_in_part_is_not_overwritten(assistant):
    path = assistant.write("a", "old\nmore\n")
    assert "from line 2" in assistant.use(call("read", path="a", limit=1), CHANGES[0])[1]
    assert path.read_text() == "old\nmore\n"


def test_the_pages_of_a_file_that_are_read_in_one_round_add_up(assistant):
    path = assistant.write("a", "old\n" * 20)
    assistant.use(*(call("read", path="./a", offset=line, limit=1) for line in range(1, 21)), CHANGES[0])
    assert path.read_text() == "new"


def test_a_template_token_survives_being_read_and_edited(assistant):
    path = assistant.write("a", 'end = "<|im_end|>"\n')
    shown = assistant.use(READ)
    assistant.use(READ, call("edit", path="a", old_string=shown, new_string=shown.replace("end =", "stop =")))
    assert ("<|im_end|>" in shown, path.read_text()) == (False, 'stop = "<|im_end|>"\n')


def test_another_encoding_is_named_as_the_cure_and_kept(assistant):
    path = assistant.write("a", "你好，世界".encode("gbk"))
    edit = call("edit", path="a", old_string="世界", new_string="朋友")
    garbled, text, _ = assistant.use(READ, call("read", path="a", encoding="gbk"), edit)
    assert ("gbk" in garbled, text, path.read_bytes()) == (True, "你好，世界", "你好，朋友".encode("gbk"))


def test_undo_goes_back_turn_by_turn_also_after_a_resume(assistant):
    (path := assistant.write("a", before := "old\r\n".encode("utf-16"))).chmod(0o751)
    assistant.script += [READ, CHANGES[1], "Done.", call("write", path="a", content="newer")]
    assistant.script += [call("write", path="x/y/b", content="b"), call("bash", command="touch c"), "Done."]
    ran = assistant.run("chat", stdin="One.\nTwo.\nJust talk.\n/undo\n")
    assert path.read_text("utf-16") == "new\n"
    assert sorted(each.name for each in assistant.cwd.iterdir()) == ["a", "c"]
    assert ran.out.endswith("is not undone:\n  touch c\n")
    ran = assistant.run("chat", "--resume", stdin="/undo\n/undo\nNow?\n")
    assert (path.read_bytes(), path.stat().st_mode & 0o777, "no edits" in ran.out) == (before, 0o751, True)
    assert "took back your edits to a" in assistant.chats[-1].text


def test_undo_leaves_what_the_user_changed_since(assistant):
    assistant.script.append(CHANGES[0])
    assert "left alone: a" in assistant.run("chat", stdin="Write.\n!echo mine >> a\n/undo\n").out
    assert (assistant.cwd / "a").read_text() == "newmine\n"


def test_an_edit_that_was_escaped_twice_is_understood_unless_the_file_has_that_text(assistant):
    for before, after in [("a\nb", 'a\n"c"'), (r"a\nb", r"a\n\"c\"")]:
        path = assistant.write("a", before)
        assistant.use(READ, call("edit", path="a", old_string=r"a\nb", new_string=r"a\n\"c\""))
        assert path.read_text() == after


def test_a_turn_whose_edit_failed_says_so_whatever_the_model_says(assistant):
    assistant.write("a", "old")
    assistant.script += [CHANGES[1], "Changed it.", CHANGES[1], READ, CHANGES[1], "Changed it."]
    assert ["Not changed" in assistant.run("ask", "Go.").err for _ in range(2)] == [True, False]
