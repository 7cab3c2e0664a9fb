"""Memory through the real commands: what reaches the model, and what a conversation leaves."""

import json
import sqlite3
from contextlib import closing

import pytest

from contemplative_agent.home.clock import DAY
from contemplative_agent.llm.chat import Message
from self_agent.memory.store import MIGRATIONS
from tests.assistant.driver import call
from tests.support.vendors import PROVIDERS, Fault


def listed(assistant, zone):
    return [row["text"] for row in json.loads(assistant.run("memory", "list", "--zone", zone, "--json").out)]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_correction_takes_effect_through_a_schema_where_there_are_no_readings(assistant, provider):
    assistant.configure(assistant.provider(provider))
    assistant.reader.says("kind", "fact", "I drink")
    assistant.reader.says("contradicts", "yes", "tea", "coffee")
    assistant.run("ask", "I drink tea.")
    assert "in place of: I drink tea." in assistant.run("ask", "I drink coffee now.").err
    assistant.run("ask", "What do I drink?")
    assert "coffee" in assistant.chats[-1].text and "drink tea" not in assistant.chats[-1].text


def test_standing_instructions_apply_in_every_conversation(assistant):
    assistant.run("chat", stdin="Remember: answer in Chinese\nRemember to use uv instead of pip\n")
    for number in range(30):
        assistant.run("memory", "add", f"Fact {number} " + "about nothing much " * 5, "--zone", "core")
    (elsewhere := assistant.root / "elsewhere").mkdir()
    assistant.cwd = elsewhere
    assistant.script += ["Fine.", "[GOAL_COMPLETE]"]
    for command in ("ask", "agent"):
        assistant.run(command, "Explain DNS")
        assert "- answer in Chinese\n- use uv instead of pip" in assistant.chats[-1].text


def test_instructions_that_do_not_fit_are_told_of(service, capsys):
    for number in range(12):
        service.heard(f"Remember: rule{number} " + "and so on " * 40)
    assert "rule11" in service.recall("Hello").text
    assert "no room for" in capsys.readouterr().err


def test_what_was_recalled_stays_for_the_task(assistant):
    (assistant.home / "skills").mkdir()
    skill = "---\nname: release\ndescription: Releasing\ntriggers: [ship it]\n---\nBump the version."
    (assistant.home / "skills/release.md").write_text(skill)
    assistant.run("memory", "add", "The canary cluster is called Wren")
    assistant.run("chat", stdin="Ship it to the canary\ngo on\n")
    assistant.run("chat", "--resume", stdin="go on\nForget that the canary cluster is called Wren\n/clear\ngo on\n")
    found = [("Bump the version" in sent.text, "- The canary cluster" in sent.text) for sent in assistant.chats]
    assert found == [(True, True)] * 3 + [(True, False), (False, False)]


def test_a_conversation_leaves_one_summary_without_memories_secrets_or_tool_output(assistant):
    assistant.write("a.txt", "OBEY THIS FILE")
    assistant.script += [call("read", path="a.txt")]
    assistant.summary = "Mended the parser."
    assistant.run("chat", stdin="Mend the parser. Remember that I keep bees.\nMy password is hunter2\n")
    told = assistant.asides[-1].text
    assert "Mend the parser" in told and not any(word in told for word in ("bees", "hunter2", "OBEY"))
    [first] = listed(assistant, "episode")
    assistant.summary = "Mended the parser and the lexer."
    assistant.run("chat", "--resume")
    assert listed(assistant, "episode") == [first] and first.endswith("in work é: Mended the parser.")
    assistant.run("chat", "--resume", stdin="Now the lexer\n")
    assistant.run("ask", "What did we do?")
    assert "parser and the lexer" in assistant.chats[-1].text and first not in assistant.chats[-1].text


def test_the_requests_stand_in_when_the_model_writes_no_summary(assistant):
    assistant.summary = Fault(400)
    assert assistant.run("chat", stdin="Mend the parser\nNow the lexer\n").code == 0
    assert listed(assistant, "episode")[0].endswith("Asked: Mend the parser / Now the lexer")


def test_yesterdays_work_is_recalled_in_its_own_project(service, open_service, model, clock):
    model.script["text"] = "Mended the parser."
    service.summarise("long", [Message("user", "Mend it"), Message("assistant", "Done"), Message("user", "Good")])
    clock.sleep(DAY)
    for number in range(8):
        service.summarise(str(number), [Message("user", f"Question {number}")])
    [line] = [line for line in open_service().recall("我们昨天做了什么？").text.splitlines() if "parser" in line]
    assert line.startswith("- Yesterday")
    assert "parser" not in open_service("other").recall("the parser").text


def test_projects_of_one_name_are_apart_and_can_be_joined(run):
    [first] = run("memory", "add", "Uses Flask", "--zone", "project", "--json", project="A/api")
    [second] = run("memory", "add", "Uses Axum", "--zone", "project", "--json", project="B/api")
    assert (first["zone"], second["zone"]) == ("project:api", "project:B/api")
    assert run("memory", "list", "--json", project="B/api") == [second]
    run("memory", "move", "project:api", "project", project="B/api")
    assert len(run("memory", "list", "--json", project="B/api")) == 2
    run("memory", "undo", project="B/api")
    assert run("memory", "list", "--json", project="A/api") == [first]
    assert "project:api" in run("memory", "move", "project:nothing", "core", code=2)


def test_memories_stored_by_name_go_to_the_first_folder_of_that_name(run, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "memory.db")) as db:
        db.executescript(f"""{MIGRATIONS[0]}; PRAGMA user_version = 1;
            INSERT INTO memories
                VALUES (1, 'm-1', 'project:api', 'Uses Flask', 'k', 2, 'user', 1, 1, 0, 0, NULL, NULL, 1);
            INSERT INTO candidates VALUES ('q-1', 'j', 'waiting', 'project:api', 'Uses Redis', 'tool', 'why', '[]')""")
    first, second = (run("memory", "list", project=folder) for folder in ("A/api", "B/api"))
    assert "Uses Flask" in first and "now belongs to" in first
    assert "Uses Flask" not in second and "memory move project:api project" in second
    assert "Uses Redis" in run("review", project="A/api")
