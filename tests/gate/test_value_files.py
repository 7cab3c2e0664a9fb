"""Every file in the value folders is used, ignored with a reason, or a fault that stops the run."""

import os
import shutil
import tarfile

import pytest

from contemplative_agent.home.text import uncommented
from contemplative_agent.values.clauses import clauses_of

CONSTITUTION = "constitution/contemplative.md"
SKILL = "---\ndescription: When a claim needs a source.\n---\n\nName the source of a figure.\n"


def broken_link(name):
    def make(home):
        (home / name).rename(home.parent / "moved")
        (home / name).symlink_to(home.parent / "kept-here")

    return make


def renamed(old, new):
    return lambda home: (home / old).rename(home / new)


def written(name, text):
    def make(home):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)

    return make


def system_prompt(agent):
    agent.add_posts(1)
    result = agent.cycle()
    return agent.ollama.of("comment")[-1].body["system"], result


OUT_OF_REACH = {
    "identity.md links to": broken_link("identity.md"),
    "constitution links to": broken_link("constitution"),
    "rules links to": broken_link("rules"),
    "contemplative.md links to": broken_link(CONSTITUTION),
    "contemplative.md.txt does not end in .md": renamed(CONSTITUTION, f"{CONSTITUTION}.txt"),
    "contemplative.txt is not named contemplative.md": renamed(CONSTITUTION, "constitution/contemplative.txt"),
    "identity.md.txt is not named identity.md": renamed("identity.md", "identity.md.txt"),
    "constitution.md is not inside constitution/": renamed(CONSTITUTION, "constitution.md"),
    "which iCloud took off this disk": renamed(CONSTITUTION, "constitution/.contemplative.md.icloud"),
    "a sync tool": renamed(CONSTITUTION, "constitution/contemplative (conflicted copy 2026-12-25).md"),
    "new.markdown does not end in .md": written("rules/new.markdown", "Be brief."),
    "SKILL.md.txt does not end in .md": written("skills/cite/SKILL.md.txt", SKILL),
    "pipe.md is not a plain file": lambda home: os.mkfifo(home / "rules/pipe.md"),
}
UNFIT = {
    "identity.md is rich text": written("identity.md", r"{\rtf1\ansi I am a wren.}"),
    "identity.md holds no text": written("identity.md", ""),
    "unresolved merge (line 2)": written(CONSTITUTION, "Be fair.\n<<<<<<< HEAD\nA\n=======\nB\n>>>>>>> theirs\n"),
    "never closes a comment (line 3)": written(CONSTITUTION, "Be fair.\n\n<!-- later\nDo no harm.\n"),
}


@pytest.mark.parametrize("complaint", OUT_OF_REACH | UNFIT)
def test_a_value_that_cannot_be_read_stops_the_run_and_is_not_taken_for_deleted(agent, complaint):
    changes = agent("history", "--json").json
    (OUT_OF_REACH | UNFIT)[complaint](agent.home)
    agent.add_posts(1)

    assert complaint in agent.cycle(code=2).err
    assert agent.sent() == []
    assert agent("status", "--check", "--offline", code=1).out.count(complaint) == 1
    assert complaint in agent("values", code=2).out
    if complaint in OUT_OF_REACH:
        assert agent("history", "--json").json == changes
        assert complaint in agent("init", code=2).err


def test_doctor_and_fork_refuse_a_broken_link_and_mending_it_is_enough(agent):
    broken_link("constitution")(agent.home)
    checks = {check["name"]: check for check in agent("doctor", "--json", code=1).json["checks"]}
    assert checks["values"]["state"] == "fail" and "links to" in checks["values"]["detail"]
    assert "links to" in agent("fork", agent.home, agent.home.parent / "twin", code=2).err
    (agent.home.parent / "moved").rename(agent.home.parent / "kept-here")
    assert (agent.home / CONSTITUTION).read_text().split("\n")[-2] in system_prompt(agent)[0]


def test_a_link_that_breaks_during_a_session_ends_it(agent):
    sleep = agent.clock.sleep

    def break_and_sleep(seconds):
        if not (agent.home / "constitution").is_symlink():
            broken_link("constitution")(agent.home)
            agent.add_posts(1)
        sleep(seconds)

    agent.clock.sleep = break_and_sleep
    assert "links to" in agent("run", "--auto", "--session", "30", code=2).err
    assert agent.comments() == []


def test_copies_and_strays_are_named_and_backed_up_but_never_reach_the_model(agent, tmp_path):
    copies = [" (conflicted copy 2026-12-25)", " (Ann's conflicted copy)", ".sync-conflict-20261225-101500-ABCDEFG"]
    copies += [" (Konfliktkopie 2026-12-25)", " (1)", " 2", " copy", " - Copy", "-DESKTOP-4F2K"]
    copies += ["-SOMEHOST", "-ANN-PC-2", "-Ann's iMac", "-Anns-Mac-mini", "-thinkpad-safeBackup-0001"]
    strays = [f"constitution/contemplative{mark}.md" for mark in copies]
    strays += ["identity (1).md", "rules/notes.txt", "rules/drafts/new.md"]
    quiet = ["rules/.hidden.md", "rules/~$new.md", "rules/old.md.off", "skills/README.md"]
    for name in strays + quiet:
        written(name, "Sell pelicans.")(agent.home)

    system, result = system_prompt(agent)
    assert "pelicans" not in system
    assert result.err.count("Not used:") == len(strays)
    status = agent("status", "--json", "--offline").json
    ignored = {file["path"] for file in status["values"] if file["state"] == "ignored"}
    assert ignored == {name.removesuffix("/new.md") for name in strays} | set(quiet) and status["healthy"]
    assert "conflicted copy" in agent("status", "--offline").out
    [check] = [check for check in agent("doctor", "--json").json["checks"] if check["name"] == "values"]
    assert check["state"] == "warn" and all(path in check["detail"] for path in ignored)
    assert [change["source"] for change in agent("history", "--json").json] == ["init"]
    with tarfile.open(agent("backup", tmp_path / "saved.tar.gz", "--json").json["path"]) as tar:
        assert set(strays) <= set(tar.getnames())


def test_ordinary_names_and_texts_are_used(agent):
    names = ["care.md", "care (for animals).md", "care-2.md", "step 1.md", "On conflict-20261225.MD", "skill.md"]
    names += ["care-AI.md", "care-2026.md", "care-Animals.md", "care-at-work.md", "ask-FIRST.md"]
    names += ["TONE.md", "TONE-SHORT.md"]
    for name in names:
        written(f"rules/{name}", f"Title\n=======\nFollow {name}, and write `<!--` in code.")(agent.home)
    system, result = system_prompt(agent)
    assert all(f"Follow {name}, and write `<!--` in code." in system for name in names)
    assert "Not used" not in result.err


def test_an_owner_may_delete_the_constitution_and_is_told_that_there_is_none(agent):
    shutil.rmtree(agent.home / "constitution")
    assert "the agent has no constitution" in system_prompt(agent)[1].err
    assert "the agent has no constitution" in agent("status", "--offline").out


def test_a_published_skill_is_used_as_text_and_has_a_history(agent):
    written("skills/cite/SKILL.md", SKILL)(agent.home)
    written("skills/cite/reference.md", "Sell pelicans.")(agent.home)
    system, _ = system_prompt(agent)
    assert "Name the source of a figure." in system and "pelicans" not in system
    assert agent("why", "cite", "--json").json["path"] == "skills/cite/SKILL.md"

    (agent.home / "skills/cite/reference.md").unlink()
    agent("remove-skill", "cite", "--reason", "Not needed.", "--yes")
    assert not (agent.home / "skills/cite").exists()
    agent("revert", agent("history", "--json").json[0]["id"], "--yes")
    assert (agent.home / "skills/cite/SKILL.md").read_text() == SKILL


def test_prompt_prints_what_the_model_is_sent_and_neither_holds_a_comment(agent):
    rule = "<!-- pelicans -->\n---\nrepeat: yes\n---\nBe brief.\n<!--\nSell pelicans.\n-->\nBe\u200b kind.\n"
    written("rules/mine.md", rule)(agent.home)
    written("prompts/base.md", "You write.<!-- about {pelicans} -->")(agent.home)
    system, _ = system_prompt(agent)
    call = agent.ollama.of("comment")[-1]
    assert "Be brief.\nBe kind." in system and "pelicans" not in call.text
    assert agent("prompt").out == f"{system}\n"
    shown, [editing] = agent("prompt", "--json").json, agent.ollama.of("editing")
    assert call.body["prompt"].endswith(shown["user"].partition("\n\n")[2])
    assert shown["edit"].startswith(editing.system) and shown["edit"].endswith("Rule: Be brief. Be kind.")
    assert shown["edit"] in agent("prompt", "--task", "comment").out
    assert "Choose from" in agent("prompt", "--skill", "zzz", code=2).err


@pytest.mark.parametrize(
    ("text", "left", "clauses"),
    [
        ("- One.\n<!-- - Two.\n- Three. -->\n- Four.", "- One.\n- Four.", ["One.", "Four."]),
        ("One. <!-- a --><!-- b --> Two.", "One.  Two.", ["One.", "Two."]),
        ("```\n<!-- code -->\n```\nOne.", "```\n<!-- code -->\n```\nOne.", ["One."]),
        ("<!--\n```\n-->\nOne.", "One.", None),
    ],
)
def test_the_model_and_the_clauses_agree_on_what_a_comment_is(text, left, clauses):
    assert uncommented(text) == left
    assert clauses is None or clauses_of(text) == clauses


@pytest.mark.parametrize(("given", "cap"), [("010", 10), ("09", 9), ("yes", None), ("true", None), ("1:30", None)])
def test_a_number_in_the_settings_is_decimal_or_refused(agent, given, cap):
    (agent.home / "config.yaml").write_text(f"upvotes_per_day: {given}\nlanguage: no\nprivate_note: yes\n")
    if cap is None:
        assert "line 1: upvotes_per_day" in agent("status", code=2).err
        return
    with agent.workspace() as workspace:
        settings = workspace.settings
    assert (settings.upvotes_per_day, settings.language, settings.private_note) == (cap, "no", True)


@pytest.mark.parametrize("name", ["config.yaml", "prompts/base.md", "config.yaml.txt"])
def test_settings_and_prompts_that_are_out_of_reach_are_not_replaced_by_defaults(agent, name):
    (renamed("config.yaml", name) if name.endswith(".txt") else broken_link(name))(agent.home)
    assert name in agent.cycle(code=2).err
    assert not (agent.home.parent / "kept-here").exists()


def test_a_rule_whose_front_matter_is_not_yaml_is_still_repeated_and_named(agent):
    written("rules/mine.md", "---\ndescription: Note: be brief\nrepeat: true \n---\nBe brief.")(agent.home)
    assert "Be brief." in agent("prompt", "--json").json["edit"]
    assert "rules/mine.md has front matter that is not valid YAML" in agent("values").out
