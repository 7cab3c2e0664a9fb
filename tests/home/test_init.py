"""`init`, and the prompts that it puts in the home."""

import shutil
import stat

import pytest

from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.workspace import install_defaults, open_workspace
from contemplative_agent.legacy.migration import is_old_home
from contemplative_agent.values.init_home import init_home

TEMPLATES = sorted(path.name for path in packaged("templates").iterdir())


def texts(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.suffix in (".md", ".yaml")}


def test_each_of_the_eleven_templates_is_copied_whole(make_agent):
    agent = make_agent(init=False)
    for name in TEMPLATES:
        home = agent.home.parent / name
        created = agent("init", "--template", name.upper(), "--home", home, "--json").json["created"]
        template = texts(packaged("templates", name))
        assert sorted(created) == sorted([*template, "config.yaml"])
        assert template.items() <= texts(home).items()
    assert len({packaged("templates", name, "identity.md").read_text() for name in TEMPLATES}) == 11


def test_an_unknown_template_creates_nothing(make_agent):
    agent = make_agent(init=False)
    assert "Did you mean stoic?" in agent("init", "--template", "stoik", code=2).err
    assert not agent.home.exists()


def test_a_second_init_overwrites_nothing_even_with_another_template(agent):
    (agent.home / "identity.md").write_text("I am my own.")
    (agent.home / "prompts/base.md").write_text("Be kind.")
    for skill in (agent.home / "skills").iterdir():
        skill.unlink()
    before = texts(agent.home)

    assert agent("init", "--json").json["created"] == []
    assert agent("init", "--template", "cynic", "--json").json["created"] == []
    assert texts(agent.home) == before


def test_what_is_missing_comes_from_the_template_that_the_home_began_with(make_agent):
    agent = make_agent(init=False)
    agent("init", "--template", "stoic")
    (agent.home / "identity.md").unlink()

    assert agent("init", "--json").json["created"] == ["identity.md"]
    assert (agent.home / "identity.md").read_bytes() == packaged("templates", "stoic", "identity.md").read_bytes()


def test_an_identity_in_another_letter_case_is_kept_and_used(make_agent):
    agent = make_agent(init=False)
    agent.home.mkdir()
    (agent.home / "Identity.MD").write_bytes("I keep a café.\r\nIt is small.".encode("utf-16"))
    assert "identity.md" not in agent("init", "--json").json["created"]

    agent.add_posts(1)
    agent.cycle()
    assert "I keep a café.\nIt is small." in agent.ollama.of("comment")[0].system


def test_only_the_owner_can_read_anything_in_a_home(make_agent):
    agent = make_agent(init=False)
    agent.home.mkdir(mode=0o755)
    del agent.env["MOLTBOOK_API_KEY"]
    agent("init")
    agent("register", "--name", "finch")
    agent.add_posts(1)
    agent.cycle()

    paths = [agent.home, *agent.home.rglob("*")]
    assert {agent.home / "credentials.json", agent.home / "agent.db"} <= set(paths)
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in paths}
    assert modes == {path: 0o700 if path.is_dir() else 0o600 for path in paths}


def test_an_edited_prompt_is_what_the_model_sees(agent):
    (agent.home / "prompts/write-comment.md").unlink()
    edited = '{ Situation }\r\n\r\nWhat do you ask or suggest? As a haiku, not as {"json": 1}.\r\n'
    (agent.home / "prompts/Write-Comment.md").write_bytes(edited.encode("utf-16"))
    agent.sandbox.add_post("heron", "Braces", "Is {situation} or {post} a placeholder here?")
    agent.cycle()

    [call] = agent.ollama.of("comment")
    assert call.prompt.endswith('\n\nWhat do you ask or suggest? As a haiku, not as {"json": 1}.')
    assert "Is {situation} or {post} a placeholder here?" in call.prompt


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("judge.md", "Rate {post}.", "lacks the placeholder {interests}"),
        ("note.md", "{situation} {mood}", "has the unknown placeholder {mood}"),
        ("outside.md", "{nonce} {label} {extent} {text}", "must have {nonce} both before and after"),
    ],
)
def test_a_prompt_with_the_wrong_placeholders_is_named_before_any_call(agent, name, text, complaint):
    path = agent.home / "prompts" / name
    path.write_text(text)
    assert f"{path} {complaint}" in agent.cycle(code=2).err
    assert not agent.ollama.routes
    assert not agent.sandbox.requests


def test_unedited_prompts_and_views_follow_an_upgrade_and_edited_ones_stay(agent, tmp_path):
    older = shutil.copytree(packaged(), tmp_path / "older", ignore=shutil.ignore_patterns("templates"))
    names = ("prompts/base.md", "views/self_reflection.md", "prompts/learner.md")
    for name in names:
        (older / name).write_text("The older wording.")
    with agent.workspace() as workspace:
        install_defaults(workspace.home, workspace.db, older)
    assert {(agent.home / name).read_text() for name in names} == {"The older wording."}
    (agent.home / "prompts/learner.md").write_text("My wording.")
    (agent.home / "prompts/note.md").unlink()

    agent("inbox")
    for name in (*names[:2], "prompts/note.md"):
        assert (agent.home / name).read_bytes() == packaged(name).read_bytes()
    assert (agent.home / "prompts/learner.md").read_text() == "My wording."


def test_a_home_that_init_made_is_not_taken_for_one_of_2x_once_it_has_episodes(agent, tmp_path):
    with agent.workspace() as other:
        settings, clock = other.settings, other.clock
    with open_workspace(Home(tmp_path / "fresh"), settings, clock) as workspace:
        init_home(workspace)
        (workspace.home.logs / "2026-01-01.jsonl").write_text("{}\n")
        assert not is_old_home(workspace)
