import json
import stat

import pytest

from contemplative_agent.home.paths import packaged
from tests.support.learned import add_theme

KEYS = [f"moltbook_{name}0123456789abcdef" for name in ("stored", "dotenv", "config", "retired")]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_no_copy_of_the_key_is_left_and_the_other_settings_are(agent, home_of, encoding):
    stored, dotenv, config, retired = KEYS
    (agent.home / "old").mkdir()
    agent.env["KEYMAP"] = "international"
    for name, text in {
        "old/credentials.json": json.dumps({"api_key": retired}),
        "old/config.yaml": f"moltbook_api_key: {retired}",
        "credentials.json": json.dumps({"api_key": stored}),
        "credentials.json.bak": retired,
        ".env": f"# was {retired}\r\nexport moltbook_api_key={dotenv}\r\nOLLAMA_MODEL=it's\r\nMOLTBOOK_HOME=/x\r\n",
        "config.yaml": f"# was {retired}\nMoltbook_API_Key: {config}\nanswer_tokens: 99\n",
        "notes.txt": f"Remember {dotenv}.",
        "identity.md": f"I hold {stored}. I am international.",
        "backup.tar.gz": retired,
    }.items():
        (agent.home / name).write_text(text, encoding)
    add_theme(agent, "tide")
    agent("distill-identity", "--fresh")  # its proposal quotes the identity
    result = agent("fork", agent.home, "copy", "--json").json

    copy = home_of("copy")
    for name, data in contents(copy.home).items():
        assert not any(key.encode() in data.replace(b"\0", b"") for key in KEYS), name
        assert stat.S_IMODE((copy.home / name).stat().st_mode) == 0o600, name
    assert stat.S_IMODE(copy.home.stat().st_mode) == 0o700
    spare = ["credentials.json.bak", "old/config.yaml", "old/credentials.json"]
    assert result["left_out"] == ["backup.tar.gz", "credentials.json", *spare]
    assert result["redacted"][:2] == ["identity.md", "notes.txt"]
    assert (copy.home / "identity.md").read_text(encoding) == "I hold [redacted]. I am international."
    assert "MOLTBOOK_HOME" not in (copy.home / ".env").read_text()
    assert "I hold [redacted]" in copy("inbox", "show", copy.inbox()[0]["id"]).out
    del copy.env["OLLAMA_MODEL"], copy.env["MOLTBOOK_API_KEY"]
    with copy.workspace() as workspace:
        settings = workspace.settings
    assert (settings.ollama_model, settings.answer_tokens, settings.moltbook_api_key) == ("it's", 99, None)


def test_a_key_in_a_pattern_leaves_the_word_index_too(agent, home_of):
    key = agent.env["MOLTBOOK_API_KEY"] = "moltbook_0x1y2z3w4v5u6t7s8r9"
    add_theme(agent, "tide")
    add_theme(agent, f"{key} kelp", size=1)
    assert b"1y2z3w4v5u" in (agent.home / "agent.db").read_bytes()
    agent("fork", agent.home, "copy")
    assert not any(b"1y2z3w4v5u" in data for data in contents(home_of("copy").home).values())
    with home_of("copy").workspace() as workspace:
        assert workspace.db.value("SELECT count(*) FROM pattern_words WHERE words MATCH 'tidea OR kelpa'") == 4


def test_a_restored_home_is_told_to_copy_its_key_back_and_its_fork_to_register(agent, home_of):
    del agent.env["MOLTBOOK_API_KEY"]
    agent("backup", "saved.tar.gz")
    home_of("back")("restore", "saved.tar.gz")
    error = home_of("back").cycle(code=2).err
    assert "Copy credentials.json back" in error and "agent register" not in error
    agent("fork", "back", "copy")
    assert "agent register" in home_of("copy").cycle(code=2).err


def test_the_copy_cannot_send_the_drafts_of_the_source_even_with_its_key(agent, home_of):
    agent.add_posts(2)
    agent.cycle(mode="--approve")
    first, _ = agent.inbox()
    agent("inbox", "approve", first["id"], "--yes")
    assert agent("fork", agent.home, "copy", "--json").json["closed_drafts"] == 2 - len(agent.comments())

    copy, sent = home_of("copy"), len(agent.comments())
    assert copy.inbox() == []
    copy.cycle()
    assert len(agent.comments()) == sent
    agent.cycle(mode="--approve")
    assert (len(agent.comments()), len(agent.inbox())) == (1, 1)


def test_the_database_is_copied_as_committed_while_it_is_being_written(agent, home_of):
    with agent.workspace() as workspace:  # an open connection keeps the commits in the write-ahead log
        add_theme(agent, "tide", size=4)
        workspace.db.put("origin", "http://127.0.0.1:1")
        with workspace.db.transaction():
            workspace.db.put("half", "done")
            agent("fork", agent.home, "copy")
    with home_of("copy").workspace() as workspace:
        assert workspace.db.value("SELECT count(*) FROM patterns") == 4
        assert (workspace.db.get("half"), workspace.db.get("origin")) == (None, None)


def test_a_template_replaces_the_values_through_history_and_never_through_a_link(agent, home_of):
    shared = agent.home.parent / "shared.md"
    (agent.home / "identity.md").rename(shared)
    (agent.home / "identity.md").symlink_to(shared)
    add_theme(agent, "tide")
    agent("amend-constitution")
    before = contents(agent.home)
    agent("fork", agent.home, "copy", "--template", "Stoic")

    copy = home_of("copy")
    values = ("identity.md", "constitution", "rules", "skills")

    def held(files):
        return {name: data for name, data in files.items() if name.startswith(values)}

    assert held(contents(copy.home)) == contents(packaged("templates", "stoic"))
    assert held(contents(agent.home)) == held(before)
    assert (len(agent.inbox()), copy.inbox()) == (1, [])
    assert copy.records("audit.jsonl")[-1]["source"] == "fork"
    copy("verify")
    copy("revert", copy("history", "--json").json[0]["id"], "--yes")
    assert held(contents(copy.home)) == held(before)


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(agent):
    folder = agent.home.parent
    (folder / "taken").mkdir()
    (folder / "taken" / "thesis.md").write_text("mine")
    for arguments, error in [
        ((agent.home, "taken"), "exists already"),
        ((agent.home, agent.home / "inner"), "lies within"),
        (("taken", "copy"), "There is no home at"),
        ((agent.home, "copy", "--template", "stoick"), "Did you mean stoic?"),
    ]:
        assert error in agent("fork", *arguments, code=2).err
    (agent.home / "agent.db").write_bytes(b"not a database" * 100)
    assert "agent.db" in agent("fork", agent.home, "copy", code=1).err
    assert sorted(path.name for path in folder.iterdir()) == ["home", "taken"]
    assert contents(folder / "taken") == {"thesis.md": b"mine"}


def test_the_copy_keeps_nothing_of_the_standing_of_the_account(agent, home_of):
    names = ["account_created_at", "restored_at", "restored_session_at", "hold:post", "rest:comment", "suspensions"]
    names += ["suspended_until", "needs_owner", "vanished", "streak_limit", "unconfirmed_limit"]
    agent.cycle()
    with agent.workspace() as workspace:
        for name in (*names, "flawed_drafts"):
            workspace.db.put(name, 1)
        workspace.db.put("unverified", ["d-1"])
        names += ["unverified", "origin", "platform_limits", "last_session"]
        assert None not in map(workspace.db.get, names)
    agent("fork", agent.home, agent.home.with_name("copy"))
    with home_of("copy").workspace() as workspace:
        assert [name for name in names if workspace.db.get(name) is not None] == []
        assert workspace.db.get("flawed_drafts") == 1
