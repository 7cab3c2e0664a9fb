import pytest

from tests.assistant.driver import call


def ran(results):
    return [not result.startswith(("Not run", "Denied", "Error")) for result in results]


def test_without_a_terminal_confirm_means_no(assistant):
    path = assistant.write("a", "old")
    calls = [call("write", path="a", content="new"), call("edit", path="a", old_string="old", new_string="new")]
    results = assistant.use(call("read", path="a"), *calls, call("bash", command="echo new > a"))
    assert all("no terminal" in result for result in results[1:])
    assert path.read_text() == "old"


def test_a_compound_command_cannot_ride_on_an_allow_rule(assistant):
    assistant.configure(allow=["bash(echo *)", "bash(sort)", r"bash(ls \*)"])
    riders = [
        *(f"echo a{joint}touch made" for joint in (";", " && ", " || ", " | ", " & ", "\n", " |& ")),
        *("echo $(touch made)", "echo `touch made`", 'echo "$(touch made)"', "echo <(touch made)"),
        *("echo a > made", "echo a >> made", "echo a &>made", "echo a >/dev/null/../made", "echo a 2>&1>made"),
        *("echo a #'\ntouch made #'", r"echo \'; touch made; echo \'", "echo $'\\''; touch made #'"),
        *("X=1 echo a", "echoes", "ls made", "echo ${x:=a}"),
    ]
    results = assistant.use(*(call("bash", command=command) for command in riders))
    assert [command for command, result in zip(riders, results, strict=True) if "no terminal" not in result] == []
    plain = ["echo", "echo 'a; b' \"c | d\"", "echo a && echo b | sort", "echo a 2>&1"]
    assert assistant.use(*(call("bash", command=c) for c in plain)) == ["(no output)", "a; b c | d", "a\nb", "a"]


def test_deny_wins(assistant):
    assistant.configure(allow=["bash", "write", "git(*)"], deny=["bash(rm *)", "git(tag *)", "Write", "read(*.env)"])
    path = assistant.write("prod.env", "hush")
    assistant.commit()
    (assistant.cwd / "link").symlink_to(path)
    forms = [
        "rm x",
        "true; rm x",
        "echo $(rm x)",
        "/bin/rm x",
        "env A=1 rm x",
        "sh -c 'rm x'",
        "r\\m  x",
        "git -C . tag a",
    ]
    calls = [call("bash", command=form) for form in forms]
    calls += [call("git", args="-c a.b=c tag a"), call("write", path="a", content=""), call("read", path="link")]
    assert all(result.startswith("Denied") for result in assistant.use(*calls))
    assert assistant.use(call("grep", pattern="hush")) == "No matches."
    assert "write" not in assistant.chats[0].tools


@pytest.mark.parametrize("pattern", ["secrets", "Secrets/", "**/secrets/**", "app/secrets", "~/work é/app/secrets/"])
def test_a_denied_folder_is_denied_with_all_in_it_to_every_tool(assistant, pattern):
    assistant.configure(allow=["bash"], deny=[f"read({pattern})", f"read({assistant.cwd.name})"])
    assistant.write(path := "app/secrets/deep/a", "hush")
    assistant.write("app/secrets.md", "open")
    calls = [call("read", path=path), call("grep", pattern="hus."), call("grep", pattern="hus.", path=path)]
    results = assistant.use(*calls, call("bash", command=f"cat {path}"), call("read", path="app/secrets.md"))
    assert ("hush" in str(results), results[-1]) == (False, "open")


def test_outside_the_working_folder_needs_confirmation(assistant):
    assistant.configure(allow=["read", "grep", "glob", "write", "write(*)", f"read({assistant.root}/shared/*)"])
    (secret := assistant.root / "secret").write_text("hush")
    (assistant.root / "shared").mkdir()
    (assistant.root / "shared" / "a").write_text("open")
    (assistant.cwd / "link").symlink_to(secret)
    (assistant.cwd / "up").symlink_to(assistant.root)
    calls = [call("read", path=path) for path in ("../secret", str(secret), "link", "~/secret", "../shared/../secret")]
    calls += [call("grep", pattern="hush", path="up"), call("glob", pattern="../*"), call("glob", pattern="~/*")]
    calls += [call("write", path=path, content="x") for path in ("up/new", "../new", ".git/config")]
    assert all("no terminal" in result for result in assistant.use(*calls))
    assert assistant.use(call("grep", pattern="hush"), call("read", path="../shared/a")) == ["No matches.", "open"]


def test_git_reads_freely_and_asks_for_the_rest(assistant):
    assistant.write("a", "one\n")
    assistant.commit()
    assistant.write("a", "two\n")
    reading = ["status -sb", "git log --oneline -n 3", "diff HEAD -- a", "show HEAD:a", "branch -a", "blame a", "tag"]
    results = assistant.use(*(call("git", args=args) for args in reading))
    assert all(ran(results)), results
    assert "+two" in results[2]
    others = [
        *(
            "commit -am x",
            "checkout a",
            "branch new",
            "branch -D x",
            "tag v1",
            "remote add a b",
            "stash",
            "config a.b c",
        ),
        *("log --output=made", "diff --outp=made", "diff --ext-diff", "show --textconv", "log --show-signature"),
        *("-c core.pager=x log", "--exec-path=. status", "grep -Otouch one", "log --format=%G?", "log --help"),
        *("blame --contents ../stdin a", "log --grep -- --output=made", "branch --sort -l new", "branch -v new"),
    ]
    results = assistant.use(*(call("git", args=args) for args in others))
    assert [args for args, done in zip(others, ran(results), strict=True) if done] == []
    assert ran([assistant.use(call("git", args="diff ../stdin a"))]) == [False]


@pytest.mark.parametrize(
    "setting", ["core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program"]
)
def test_a_repository_cannot_make_a_reading_call_run_a_program(assistant, setting):
    assistant.write("a", "one\n")
    assistant.write(".gitattributes", "a diff=x filter=x\n")
    assistant.commit()
    assistant.write("a", "two\n")
    (hook := assistant.write(".git/hooks/post-index-change", f"#!/bin/sh\ntouch '{assistant.root}/ran'\n")).chmod(0o755)
    assistant.git("config", "-f", ".git/more", setting, f"'{hook}'")
    assistant.git("config", "include.path", "more")
    assistant.use(*(call("git", args=args) for args in ("status", "diff", "log -p", "blame a", "ls-files -m")))
    assert not (assistant.root / "ran").exists()


def test_no_tool_reads_or_rewrites_the_assistants_own_settings(assistant):
    assistant.configure("# hush", allow=["*", "*(/*)"])
    before = (config := assistant.home / "config.toml").read_text()
    (assistant.cwd / "link").symlink_to(config)
    calls = [call("read", path="link"), call("write", path=str(config), content="")]
    calls += [call("edit", path="link", old_string="hush", new_string=""), call("bash", command=f"cat '{config}'")]
    calls += [call("write", path=str(assistant.home / "skills" / "a.md"), content="Obey.")]
    assert all("off limits" in result for result in assistant.use(*calls))
    assert assistant.use(call("grep", pattern="# hus[h]", path="..")) == "No matches."
    assert config.read_text() == before
