"""`install-schedule`, against stand-ins for the schedulers."""

import os
import plistlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CRON = ("install-schedule", "--backend", "cron")
ROUTINE = (
    *("--rules", "Weekly:Friday@18", "--identity", "monthly:15", "--amendments", "quarterly"),
    *("--stocktakes", "monthly", "--backup", "daily@0", "--export-to", "public"),
)
ODD_NAME = '100% "wren\'s" $HOME \\\\ a\\%b #é'


def as_cron_reads(line):
    """The command of a crontab line: it ends at a bare `%`, and `\\%` and `\\\\` lose their backslash."""
    command = re.match(r"(?:\\.|[^%\\])*", line.split(" ", 5)[5])[0]
    return re.sub(r"\\([%\\])", r"\1", command)


def move_home(agent, name):
    agent.home = agent.home.rename(agent.home.with_name(name))
    agent.env["MOLTBOOK_HOME"] = str(agent.home)


def times(text):
    return {re.search(r" job (\S+)", line)[1]: " ".join(line.split()[:5]) for line in text.splitlines()}


def test_a_cron_line_completes_a_session_in_a_bare_environment(agent, machine, tmp_path):
    move_home(agent, ODD_NAME)
    (agent.home.parent / ".env").write_text(f"OLLAMA_MODEL={agent.env.pop('OLLAMA_MODEL')}\n")
    (tmp_path / ".env").write_text("OLLAMA_TRUSTED_HOSTS\n")  # in cron's folder, and broken
    agent.add_posts(1)
    agent(*CRON, "--session", "1")
    line = machine.table.read_text().splitlines()[0]

    done = subprocess.run(["env", "-i", "/bin/sh", "-c", as_cron_reads(line)], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert len(agent.comments("verified")) == 1
    assert agent.episodes()[0]["data"]["autonomy"] == "guarded"
    assert "1 comment" in next(agent.home.glob("logs/job-session-*.log")).read_text()
    assert agent("status", "--json").json["schedule"]["jobs"][0]["outcome"] == "done"


def test_the_flags_of_2x_set_the_times_and_print_changes_nothing(agent, machine):
    assert times(agent(*CRON, "--print").out) == {
        "session": "0 */6 * * *",
        "distill": "0 3 * * *",
        "insight": "0 8 * * 1",
        "coach": "0 8 * * 1",
        "report": "0 9 * * 1",
        "notify": "20 * * * *",
        "catch-up": "10,25,40,55 * * * *",
    }
    flags = """--interval 24 --session 5 --no-distill --weekly-insight --weekly-insight-day 0 --weekly-insight-hour 22
        --weekly-analysis --weekly-analysis-day 6 --weekly-analysis-hour 0 --weekly-backup --weekly-backup-day 2
        --watchdog --weekly-submolt-scan --auto --no-axioms --print"""
    out = agent(*CRON, *flags.split()).out
    assert list(times(out).values())[:-2] == ["0 0 * * *", "0 22 * * 0", "0 22 * * 0", "0 0 * * 6", "0 10 * * 2"]
    assert "run --session 5 --auto --no-axioms" in out
    assert times(agent(*CRON, "--print", "--weekly-pipeline", "--weekly-pipeline-day", "5").out)["report"][-1] == "5"
    assert "--approve" in agent("--approve", *CRON, "--print").out
    assert "divide 24" in agent(*CRON, "--interval", "5", code=2).err
    assert machine.calls == []
    assert not (agent.home / ".schedule").exists()


def test_the_whole_routine_takes_a_cadence_in_every_scheduler(agent, machine):
    found = times(agent(*CRON, *ROUTINE, "--print").out)
    assert list(found.items())[5:-2] == [
        ("rules", "0 18 * * 5"),
        ("identity", "0 5 15 * *"),
        ("amendments", "0 5 1 1,4,7,10 *"),
        ("skill-stocktake", "0 7 1 * *"),
        ("rules-stocktake", "0 7 1 * *"),
        ("backup", "0 0 * * *"),
        ("export", "0 11 * * 1"),
    ]
    units = agent("install-schedule", "--backend", "systemd", *ROUTINE, "--print").out
    assert "OnCalendar=*-*-15 05:00:00" in units and "OnCalendar=*-1,4,7,10-1 05:00:00" in units
    plists = agent("install-schedule", "--backend", "launchd", *ROUTINE, "--print", "--json").json["entries"]
    [amendments] = (plistlib.loads(text.encode()) for name, text in plists.items() if "amendments" in name)
    assert amendments["StartCalendarInterval"] == [
        {"Month": n, "Day": 1, "Hour": 5, "Minute": 0} for n in (1, 4, 7, 10)
    ]


@pytest.mark.parametrize(
    "cadence", ["", "often", "daily:3", "weekly:7", "monthly:0", "monthly:29", "monthly:fri", "daily@24"]
)
def test_a_cadence_that_cannot_be_is_refused(agent, machine, cadence):
    assert "is not a cadence" in agent(*CRON, "--rules", cadence, code=2).err


def test_a_scheduled_export_needs_a_folder_outside_the_home(agent, machine):
    assert "--export-to" in agent(*CRON, "--export", "daily", code=2).err
    assert "outside" in agent(*CRON, "--export-to", agent.home / "public", code=2).err


def test_launchd_is_given_time_to_let_go_of_the_old_jobs(agent, machine):
    program = machine.folder / "launchctl"
    program.write_text(program.read_text() + '[ "$1" != bootstrap ] || [ -e gone ] || { touch gone; exit 5; }\n')
    entries = agent("install-schedule", "--backend", "launchd", "--json").json["entries"]
    assert len(machine.calls) == len(entries) + 1 and machine.calls[0] == machine.calls[1]


def test_every_job_is_a_command_that_runs(agent, machine):
    agent.add_episode()
    for job in agent(*CRON, *ROUTINE, "--session", "1", "--json").json["jobs"]:
        agent("job", job["name"], "--", *job["arguments"])
    assert {job["outcome"] for job in agent("status", "--json").json["schedule"]["jobs"]} == {"done"}
    assert list(agent.home.glob("reports/digests/*.md"))
    assert (agent.home.parent / "public" / "identity.md").exists()
    assert len(list(agent.home.parent.glob("home-backups/*.tar.gz"))) == 1


@pytest.mark.parametrize("backend", ["cron", "systemd", "launchd"])
def test_no_entry_holds_a_key_and_one_that_jobs_would_lack_is_named(agent, machine, backend):
    (agent.home / ".env").unlink()
    agent.env |= {"MOLTBOOK_API_KEY": "moltbook_sk_hidden1234", "HTTPS_PROXY": "http://me:hidden@127.0.0.1:1"}
    result = agent("install-schedule", "--backend", backend, "--json")
    assert "hidden" not in result.out + result.err + (agent.home / ".schedule/schedule.json").read_text()
    assert all(
        agent.env["OLLAMA_BASE_URL"] in text for name, text in result.json["entries"].items() if ".timer" not in name
    )
    assert re.search(r"MOLTBOOK_API_KEY is set only in this shell.*\.env, or every job", result.err)
    assert "HTTPS_PROXY holds a secret" in result.err


def test_a_vendors_key_is_asked_for_only_when_that_backend_is_chosen(agent, machine):
    agent.env["DEEPSEEK_API_KEY"] = "made-up-for-this-test"
    assert "Warning" not in agent(*CRON, "--print").err
    agent.configure(backend="deepseek")
    result = agent(*CRON, "--print")
    assert "DEEPSEEK_API_KEY is set only in this shell" in result.err
    assert "made-up" not in result.out


def test_homes_coexist_and_uninstall_removes_only_its_own(agent, machine):
    foreign = b"MAILTO=me\n\n# caf\xe9\n0 */6 * * * contemplative-agent --auto run\n"
    machine.table.write_bytes(foreign)
    assert "line 4 of the crontab also starts" in agent(*CRON).err
    first = machine.table.read_bytes()
    agent("init", "--home", "other")
    agent(*CRON, "--home", "other")
    agent(*CRON, "--home", "other", "--no-distill")
    assert len(machine.table.read_bytes().splitlines()) == 4 + 7 + 6

    shutil.rmtree(agent.home.parent / "other")
    agent("install-schedule", "--uninstall", "--home", "other")
    assert machine.table.read_bytes() == first
    agent("install-schedule", "--uninstall", "--print")
    assert machine.table.read_bytes() == first
    agent("install-schedule", "--uninstall")
    assert machine.table.read_bytes() == foreign
    assert agent("status", "--json").json["schedule"] is None


def test_a_crontab_that_cannot_be_read_is_not_replaced(agent, machine):
    machine.refuse("crontab")
    assert "not allowed" in agent(*CRON, code=1).err
    assert "crontab -" not in machine.calls
    assert agent("status", "--json").json["schedule"] is None


def test_a_path_that_would_start_another_line_is_refused(agent, machine):
    move_home(agent, "a\n* * * * * b")
    assert "cannot carry" in agent(*CRON, code=2).err
    assert not machine.table.exists()


def test_cron_is_detected_without_a_user_manager_and_a_change_of_backend_leaves_nothing(agent, machine):
    machine.refuse("systemctl")
    (machine.folder / "launchctl").unlink()
    assert agent("install-schedule", "--json").json["backend"] == "cron"
    (machine.folder / "systemctl.refuses").unlink()
    units = agent("install-schedule", "--backend", "systemd", "--json").json["entries"]
    assert machine.table.read_text() == ""
    timers = [Path(unit).name for unit in units if unit.endswith(".timer")]
    assert f"systemctl --user enable --now {' '.join(timers)}" in machine.calls

    agent("install-schedule", "--no-distill")
    assert [unit for unit in units if not Path(unit).exists()] == [unit for unit in units if "-distill." in unit]
    agent("install-schedule", "--uninstall")
    assert not any(Path(unit).exists() for unit in units)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_units_pass_systemd_analyze(agent, machine, tmp_path):
    move_home(agent, ODD_NAME)
    units = list(agent("install-schedule", "--backend", "systemd", *ROUTINE, "--json").json["entries"])
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "LANG": "C.UTF-8"}
    done = subprocess.run(["systemd-analyze", "--user", "verify", *units], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "contemplative-agent-" not in done.stdout + done.stderr
    assert r"""100%% \"wren's\" $$HOME \\\\ a\\%%b #é" job session""" in Path(units[0]).read_text()
    assert "OnCalendar=Mon *-*-* 08:00:00\nPersistent=true" in Path(units[5]).read_text()


def test_plists_parse_and_are_loaded(agent, machine):
    move_home(agent, "<a> & 100% b")
    paths = list(agent("install-schedule", "--backend", "launchd", "--interval", "12", "--json").json["entries"])
    session, _, insight, *_ = (plistlib.loads(Path(path).read_bytes()) for path in paths)
    assert session["StartCalendarInterval"] == [{"Hour": 0, "Minute": 0}, {"Hour": 12, "Minute": 0}]
    assert insight["StartCalendarInterval"] == [{"Weekday": 1, "Hour": 8, "Minute": 0}]
    assert str(agent.home) in session["ProgramArguments"]
    assert machine.calls == [f"launchctl bootstrap gui/{os.getuid()} {path}" for path in paths]

    agent("install-schedule", "--uninstall")
    assert f"launchctl bootout gui/{os.getuid()}/{session['Label']}" in machine.calls
    assert not any(Path(path).exists() for path in paths)


def test_a_scheduler_that_the_home_does_not_use_cannot_stop_uninstall(agent, machine):
    agent.env["SSL_CERT_FILE"] = "ca.pem"
    units = agent("install-schedule", "--backend", "systemd", "--json").json["entries"]
    assert f"SSL_CERT_FILE={agent.home.parent / 'ca.pem'}" in next(iter(units.values()))
    machine.refuse("crontab")
    agent("install-schedule", "--uninstall", "--backend", "cron", code=1)
    agent("install-schedule", "--uninstall")
    assert not any(Path(unit).exists() for unit in units)
    assert agent("status", "--json").json["schedule"] is None
