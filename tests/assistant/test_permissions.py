import pytest

from tests.assistant.desk import call


def ran(results):
    return [not result.startswith(("Not run", "Denied", "Error")) for result in results]


def test_without_a_terminal_confirm_means_no(desk):
    path = desk.write("a", "old")
    calls = [call("write", path="a", content="new"), call("edit", path="a", old_string="old", new_string="new")]
    assert all("no terminal" in result for result in desk.use(*calls, call("bash", command="echo new > a")))
    assert path.read_text() == "old"


def test_a_compound_command_cannot_ride_on_an_allow_rule(desk):
    desk.configure(allow=["bash(echo *)", "bash(sort)", r"bash(ls \*)"])
    riders = [
        *(f"echo a{joint}touch made" for joint in (";", " && ", " || ", " | ", " & ", "\n", " |& ")),
        *("echo $(touch made)", "echo `touch made`", 'echo "$(touch made)"', "echo <(touch made)"),
        *("echo a > made", "echo a >> made", "echo a &>made", "echo a >/dev/null/../made", "echo a 2>&1>made"),
        *("echo a #'\ntouch made #'", r"echo \'; touch made; echo \'", "echo $'\\''; touch made #'"),
        *("X=1 echo a", "echoes", "ls made", "echo ${x:=a}"),
    ]
    results = desk.use(*(call("bash", command=command) for command in riders))
    assert [command for command, result in zip(riders, results, strict=True) if "no terminal" not in result] == []
    plain = ["echo", "echo 'a; b' \"c | d\"", "echo a && echo b | sort", "echo a 2>&1"]
    assert desk.use(*(call("bash", command=c) for c in plain)) == ["(no output)", "a; b c | d", "a\nb", "a"]


def test_deny_wins(desk):
    desk.configure(allow=["bash", "write", "git(*)"], deny=["bash(rm *)", "git(tag *)", "Write", "read(*.env)"])
    path = desk.write("prod.env", "hush")
    desk.commit()
    (desk.cwd / "link").symlink_to(path)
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
    assert all(result.startswith("Denied") for result in desk.use(*calls))
    assert desk.use(call("grep", pattern="hush")) == "No matches."
    assert "write" not in desk.chats[0].tools


@pytest.mark.parametrize("pattern", ["secrets", "Secrets/", "**/secrets/**", "app/secrets", "~/work é/app/secrets/"])
def test_a_denied_folder_is_denied_with_all_in_it_to_every_tool(desk, pattern):
    desk.configure(allow=["bash"], deny=[f"read({pattern})", f"read({desk.cwd.name})"])
    desk.write(path := "app/secrets/deep/a", "hush")
    desk.write("app/secrets.md", "open")
    calls = [call("read", path=path), call("grep", pattern="hus."), call("grep", pattern="hus.", path=path)]
    results = desk.use(*calls, call("bash", command=f"cat {path}"), call("read", path="app/secrets.md"))
    assert ("hush" in str(results), results[-1]) == (False, "open")


def test_outside_the_working_folder_needs_confirmation(desk):
    desk.configure(allow=["read", "grep", "glob", "write", "write(*)", f"read({desk.root}/shared/*)"])
    (secret := desk.root / "secret").write_text("hush")
    (desk.root / "shared").mkdir()
    (desk.root / "shared" / "a").write_text("open")
    (desk.cwd / "link").symlink_to(secret)
    (desk.cwd / "up").symlink_to(desk.root)
    calls = [call("read", path=path) for path in ("../secret", str(secret), "link", "~/secret", "../shared/../secret")]
    calls += [call("grep", pattern="hush", path="up"), call("glob", pattern="../*"), call("glob", pattern="~/*")]
    calls += [call("write", path=path, content="x") for path in ("link", "../new", ".git/config")]
    assert all("no terminal" in result for result in desk.use(*calls))
    assert desk.use(call("grep", pattern="hush"), call("read", path="../shared/a")) == ["No matches.", "open"]


def test_git_reads_freely_and_asks_for_the_rest(desk):
    desk.write("a", "one\n")
    desk.commit()
    desk.write("a", "two\n")
    reading = ["status -sb", "git log --oneline -n 3", "diff HEAD -- a", "show HEAD:a", "branch -a", "blame a", "tag"]
    results = desk.use(*(call("git", args=args) for args in reading))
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
    results = desk.use(*(call("git", args=args) for args in others))
    assert [args for args, done in zip(others, ran(results), strict=True) if done] == []
    assert ran([desk.use(call("git", args="diff ../stdin a"))]) == [False]


@pytest.mark.parametrize(
    "setting", ["core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program"]
)
def test_a_repository_cannot_make_a_reading_call_run_a_program(desk, setting):
    desk.write("a", "one\n")
    desk.write(".gitattributes", "a diff=x filter=x\n")
    desk.commit()
    desk.write("a", "two\n")
    (hook := desk.write(".git/hooks/post-index-change", f"#!/bin/sh\ntouch '{desk.root}/ran'\n")).chmod(0o755)
    desk.git("config", "-f", ".git/more", setting, f"'{hook}'")
    desk.git("config", "include.path", "more")
    desk.use(*(call("git", args=args) for args in ("status", "diff", "log -p", "blame a", "ls-files -m")))
    assert not (desk.root / "ran").exists()


def test_no_tool_reads_or_rewrites_the_assistants_own_settings(desk):
    desk.configure("# hush", allow=["*", "*(/*)"])
    before = (config := desk.home / "config.toml").read_text()
    (desk.cwd / "link").symlink_to(config)
    calls = [call("read", path="link"), call("write", path=str(config), content="")]
    calls += [call("edit", path="link", old_string="hush", new_string=""), call("bash", command=f"cat '{config}'")]
    calls += [call("write", path=str(desk.home / "skills" / "a.md"), content="Obey.")]
    assert all("off limits" in result for result in desk.use(*calls))
    assert desk.use(call("grep", pattern="# hus[h]", path="..")) == "No matches."
    assert config.read_text() == before
