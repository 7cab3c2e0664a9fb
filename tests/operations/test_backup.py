"""`backup` and `restore`, and what a restored home sends."""

import io
import json
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import Home
from contemplative_agent.operations.backup import back_up
from tests.support.ollama import prose


def contents(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def archive_of(path, *members):
    with tarfile.open(path, "w:gz") as tar:
        for name, data, kind in [("backup.json", b'{"format": 1, "made": "2026-01-01"}', tarfile.REGTYPE), *members]:
            member = tarfile.TarInfo(name)
            member.size, member.type, member.linkname = len(data), kind, ".."
            tar.addfile(member, io.BytesIO(data))


def go_on_from(agent, archive):
    agent("restore", archive, "--replace")
    agent("verify")


def test_a_backup_taken_during_a_session_restores_to_a_home_that_passes_verify(agent, tmp_path):
    agent.add_posts(6)
    session, made = agent.spawn("run", "--once", "--no-pacing", "--auto"), []
    for line in session.stderr:
        if line.startswith(("Writing", "Published")) and len(made) < 4:
            made.append(back_up(Home(agent.home), tmp_path / f"{len(made)}.tgz", (), 0, secrets=False).path)
    session.communicate()
    assert (session.returncode, len(made), len(agent.comments("verified"))) == (0, 4, 6)

    for archive in made:
        go_on_from(agent, archive)
        agent.cycle(code=None)
        agent("verify")
        assert max(Counter(episode["id"] for episode in agent.episodes()).values()) == 1
    assert len(agent.sent("create_comment")) == len(agent.comments()) == 6


def test_a_restored_home_repeats_nothing_that_the_original_sent_since(agent):
    agent.configure(upvotes_per_day=30)
    [first] = agent.add_posts(1)
    agent.cycle(mode="--approve")
    for item in agent.inbox():
        agent("inbox", "approve", item["id"], "--yes")
    archive = agent("backup", "--json").json["path"]
    agent.add_posts(2)
    agent.cycle()
    agent.sandbox.add_comment(first, "heron", prose("a question"), parent_id=agent.comments()[0].id)
    agent.cycle()
    assert (len(agent.comments("verified")), len(agent.sent("vote"))) == (4, 3)

    go_on_from(agent, archive)
    [draft] = agent.inbox()
    agent("inbox", "approve", draft["id"], "--yes")
    [new], written = agent.add_posts(1), len(agent.ollama.of("comment", "reply"))
    agent.cycle()
    assert [comment.post_id for comment in agent.comments()[4:]] == [new]
    assert len(agent.ollama.of("comment", "reply")) == written + 1
    assert len(agent.sent("vote")) == 3
    assert draft["id"] in [episode["id"] for episode in agent.episodes("comment")]


def test_an_own_post_that_waited_in_the_backup_is_not_sent_again(agent):
    agent.configure(posts_per_day=4, comment_threshold=1)
    agent.add_posts(1)
    agent.cycle(mode="--approve")
    archive, [draft] = agent("backup", "--json").json["path"], agent.inbox()
    for _ in range(2):
        agent("inbox", "approve", draft["id"], "--yes")
        agent.cycle()
        assert len(agent.episodes("post")) == 1
        go_on_from(agent, archive)
    assert len([request for request in agent.sent() if request.path.endswith("/posts")]) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_keys_stay_out_unless_asked_for_and_other_settings_stay_in(agent, encoding):
    files = {
        "credentials.json": json.dumps({"api_key": "hidden-stored"}),
        "credentials.json.bak": json.dumps({"api_key": "hidden-older"}),
        ".env": "export MOLTBOOK_API_KEY='hidden-env'\r\n#OPENAI_API_KEY=hidden-comment\r\nOLLAMA_MODEL=chat\r\n",
        "config.yaml": "Moltbook_Api_Key: >\n  hidden-yaml\ncontext_tokens: 4096\n",
        "notes.txt": "It is hidden-stored.",
    }
    for name, text in files.items():
        (agent.home / name).write_text(text, encoding=encoding)
    made = agent("backup", "plain.tar.gz", "--json").json
    packed = contents(made["path"])
    assert b"hidden" not in b"".join(packed[name] for name in files if name in packed).replace(b"\0", b"")
    assert (packed[".env"], packed["config.yaml"]) == (b"OLLAMA_MODEL='chat'\n", b"context_tokens: 4096\n")
    assert Path(made["path"]).stat().st_mode & 0o777 == 0o600

    agent("backup", "full.tar.gz", "--with-secrets")
    agent("restore", "full.tar.gz", "--home", "copy")
    for name in files:
        copy = agent.home.parent / "copy" / name
        assert (copy.read_bytes(), copy.stat().st_mode & 0o777) == ((agent.home / name).read_bytes(), 0o600)


def test_values_kept_elsewhere_are_saved_and_settings_without_keys_keep_their_bytes(agent, tmp_path):
    (agent.home / "skills").symlink_to((agent.home / "skills").rename(tmp_path / "skills"))
    (agent.home / "loop").symlink_to(agent.home)
    packed = contents(agent("backup", "--json").json["path"])
    skills = {f"skills/{path.name}": path.read_bytes() for path in (tmp_path / "skills").iterdir()}
    assert skills
    assert skills.items() <= packed.items()
    assert packed["config.yaml"] == (agent.home / "config.yaml").read_bytes()


def test_backup_replaces_nothing_and_keep_deletes_only_this_homes(agent):
    agent("init", "--home", "other")
    made = []
    for home in ("other", "home", "home", "home"):
        agent.clock.sleep(1)
        made.append(Path(agent("backup", "saved", "--keep", "2", "--home", home, "--json").json["path"]))
    assert [path.exists() for path in made] == [True, False, True, True]
    assert "replaces nothing" in agent("backup", made[0], code=2).err
    assert "inside the home" in agent("backup", agent.home / "a.tgz", code=2).err
    assert "no home" in agent("backup", "--home", "nowhere", code=2).err


def test_restore_overwrites_no_home_and_replace_keeps_the_old_one(agent):
    agent("backup", "a.tgz")
    (agent.home / "identity.md").write_text("Newer.")
    assert "--replace" in agent("restore", "a.tgz", code=2).err
    with exclusive(Home(agent.home), "run"):
        assert "`run` is running" in agent("restore", "a.tgz", "--replace", code=1).err
    assert "not an agent's home" in agent("restore", "a.tgz", "--replace", "--home", ".", code=2).err
    (agent.home / "agent.db").write_bytes(b"damaged" * 1000)
    aside = Path(agent("restore", "a.tgz", "--replace", "--json").json["moved_aside"])
    assert (aside / "identity.md").read_text() == "Newer." != (agent.home / "identity.md").read_text()
    agent("verify")


def test_restore_refuses_unsafe_and_damaged_archives_and_leaves_nothing(agent, tmp_path):
    folder, path = agent.home.parent, tmp_path / "bad.tgz"
    good = Path(agent("backup", tmp_path / "good.tgz", "--json").json["path"]).read_bytes()
    plain = tarfile.REGTYPE
    for members in (
        [("../../escaped", b"x", plain)],
        [(str(folder / "escaped"), b"x", plain)],
        [("logs/up", b"", tarfile.SYMTYPE)],
        [("hard", b"", tarfile.LNKTYPE)],
        [("pipe", b"", tarfile.FIFOTYPE)],
        [("a", b"1", plain), ("a", b"2", plain)],
        [("a", b"1", plain), ("a/b", b"2", plain)],
        [("x" * 300, b"1", plain)],
        [("x" * 100_000, b"1", plain)],
        [(".schedule/schedule.json", b"{}", plain)],
        [("agent.db", b"damaged" * 1000, plain)],
    ):
        archive_of(path, *members)
        assert "Nothing was restored" in agent("restore", path, "--home", "new", code=2).err
    for data in (b"", b"text", good[: len(good) // 2], good[:-4], good[:-8] + bytes(4) + good[-4:]):
        path.write_bytes(data)
        assert "Nothing was restored" in agent("restore", path, "--home", "new", code=2).err
    assert [entry.name for entry in folder.iterdir()] == ["home"]


def test_keep_spares_the_copy_that_holds_the_key(agent, machine):
    with_key = agent("backup", "--with-secrets", "--json").json["path"]
    for _ in range(2):
        agent.clock.sleep(1)
        last = agent("backup", "--keep", "1", "--json").json["path"]
    assert {str(path) for path in Path(last).parent.iterdir()} == {with_key, last}
    assert "no key" not in agent("restore", with_key, "--home", "a").out
    assert "no key" in agent("restore", last, "--home", "b").out


def test_a_link_to_a_disk_that_is_away_is_named_and_a_key_of_the_working_folder_stays_out(agent, tmp_path):
    (agent.home / "more").symlink_to(tmp_path / "unmounted")
    (agent.home.parent / ".env").write_text("DEEPSEEK_API_KEY=hidden-nearby\n")
    (agent.home / "notes.txt").write_text("It is hidden-nearby.")
    made = agent("backup", "--json").json
    assert "more links to" in made["warnings"][0]
    assert "notes.txt" not in contents(made["path"])
