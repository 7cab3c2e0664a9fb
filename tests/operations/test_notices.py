"""Being told: each cause once, through a real SMTP server and an HTTP receiver."""

import json
import re
import sys
import tarfile
from datetime import datetime, timedelta

import pytest

from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import Home
from contemplative_agent.home.schedule import load_schedule
from contemplative_agent.social.outbox import Outbox
from tests.session.helpers import is_comment, refuse
from tests.support.agent import NAME
from tests.support.console import hold_drafts, stage
from tests.support.ollama import prose
from tests.support.receivers import PASSWORD, http_receiver, mail_receiver

JOB = ("job", "notify", "--", "notify")
INSTALL = ("install-schedule", "--backend", "cron")


def set_address(agent, *urls):
    with (agent.home / ".env").open("a") as file:
        file.write(f"MOLTBOOK_NOTIFY_URL={' '.join(urls)}\n")


def on_tuesday(agent):
    """Just after a local midnight, and six days from the weekly digest."""
    today = datetime.fromtimestamp(agent.clock.now()).replace(hour=0, minute=1)
    agent.clock.time = (today + timedelta(days=8 - today.weekday())).timestamp()


def get_suspended(agent):
    agent.sandbox.suspend(NAME, hours=40)
    agent.add_posts(1)
    agent.cycle(code=1)


@pytest.fixture
def hook(agent):
    on_tuesday(agent)
    with http_receiver() as receiver:
        set_address(agent, receiver.url)
        yield receiver


def test_three_weeks_as_an_owner_who_reads_only_notices(agent, machine, closed_url):
    on_tuesday(agent)
    agent.clock.time -= HOUR
    agent.configure(inbox_drafts=3, follows_per_day=0)
    agent(*INSTALL, "--approve", "--interval", 24, "--session", 1, "--no-distill", "--no-weekly-insight")
    jobs, model = load_schedule(Home(agent.home)).jobs[:-1], agent.env["OLLAMA_BASE_URL"]
    posts = {0: 1, 3: 3, 9: 1, 18: 1}
    announced, start = {}, agent.clock.now()
    with mail_receiver() as mail, http_receiver() as hook:
        set_address(agent, mail.url, hook.url)
        for tick in range(21 * 3):  # the hourly notify job runs every eight hours here, which is harder on it
            day, last_tick = tick // 3, start + HOUR + (tick - 1) * 8 * HOUR
            agent.clock.time = last_tick + 8 * HOUR
            if tick % 3 == 0:
                agent.add_posts(posts.get(day, 0))
                agent.env["OLLAMA_BASE_URL"] = closed_url if day in (7, 8) else model
            if tick == 12 * 3:
                agent.sandbox.suspend(NAME, hours=20)
            seen = len(mail.notices)
            for job in jobs:
                if job.last_due(agent.clock.now()) > max(last_tick, start):
                    ran = agent("job", job.name, "--", *job.arguments, code=None if job.name == "session" else 0)
                    assert ran.out == ""
            for subject, body in mail.notices[seen:]:
                if "about to expire" in subject:
                    drafts = re.findall(r"d-[0-9a-f]{10}", body)
                    assert not announced.keys() & set(drafts)
                    announced |= dict.fromkeys(drafts, agent.clock.now())
                    if day in (2, 11):  # at the other times the owner is away
                        agent("inbox", "approve", *drafts, "--yes")

    assert mail.notices == hook.notices
    assert [subject.partition(" of ")[0] for subject in mail.subjects] == [
        "drafts about to expire",
        "inbox full",
        "drafts about to expire",
        "digest",
        "stopped",
        "drafts about to expire",
        "suspended, drafts not sent",
        "digest",
        "silent",
        "drafts about to expire",
        "digest",
    ]
    with agent.workspace() as workspace:
        outbox = Outbox(workspace)
        expired = outbox.in_state("expired")
        assert len(expired) >= 3 and len(agent.comments()) == 1
        assert all(outbox.deadline(entry) - announced[entry.id] >= 15 * HOUR for entry in expired)
    assert re.search(r"Drafts that could not be sent +1 ", mail.notices[7][1])
    assert len(list(agent.home.glob("reports/digests/*.md"))) == 3
    assert not re.search(r"author\d|Topic", str(mail.notices))


def test_without_an_address_the_job_prints_once_even_beside_a_job_that_hangs(agent):
    on_tuesday(agent)
    assert agent(*JOB).out == ""
    agent.configure(inbox_drafts=1)
    agent.add_posts(1)
    hold_drafts(agent)
    with exclusive(Home(agent.home), "jobs"):
        assert "The inbox is full" in agent(*JOB).out
    assert agent(*JOB).out == ""
    with http_receiver() as hook:
        set_address(agent, hook.url)
        assert agent(*JOB).out == ""
    assert hook.subjects == ["inbox full"]


def test_a_notice_that_fails_is_printed_once_and_sent_later_to_that_address_alone(agent):
    on_tuesday(agent)
    get_suspended(agent)
    with http_receiver() as good, http_receiver() as bad:
        set_address(agent, bad.url, good.url)
        bad.status = 500
        first, second = agent(*JOB, code=1), agent(*JOB, code=1)
        assert "suspended" in first.out and second.out == ""
        assert "address 1 of MOLTBOOK_NOTIFY_URL" in first.err and "500" in first.err
        bad.status = 200
        agent(*JOB)
        agent(*JOB)
    assert good.subjects == bad.subjects == ["suspended"]


def test_a_cause_that_comes_back_is_told_again(agent, hook):
    text = (agent.home / "identity.md").read_bytes()
    for content in ("こんにちは".encode("shift-jis"), text) * 2:
        (agent.home / "identity.md").write_bytes(content)
        for _ in range(2):
            agent.clock.sleep(HOUR)
            agent("notify")
    assert hook.subjects == ["stopped"] * 2


def test_a_home_that_cannot_be_opened_still_says_so_once(agent, hook):
    agent.configure(temprature=1)
    for _ in range(2):
        assert "Did you mean temperature?" in agent("notify", code=2).err
    assert hook.subjects == ["stopped"]


def test_drafts_that_expired_while_the_machine_slept_are_named(agent, hook):
    agent.configure(silent_hours=0)
    agent.add_posts(1)
    [draft] = hold_drafts(agent)
    agent.clock.sleep(4 * DAY)
    agent("notify")
    agent("notify")
    [(subject, body)] = hook.notices
    assert subject == "drafts expired" and draft in body


@pytest.mark.parametrize("mishap", ["refused", "deleted", "muted"])
def test_an_approved_draft_that_does_not_go_out_is_told_once_unless_the_owner_muted_its_author(agent, hook, mishap):
    [post] = agent.add_posts(1, "zebra")
    [draft] = hold_drafts(agent)
    agent("inbox", "approve", draft, "--yes")
    if mishap == "refused":
        refuse(agent, is_comment, 400, {"success": False, "error": "Zebra says no"})
    elif mishap == "deleted":
        refuse(agent, lambda request: request.path.endswith(post), 404, {"success": False, "error": "Not found"})
    else:
        agent("mute", "--author", "zebra")
    agent.cycle(code=None)
    for _ in range(2):
        agent("notify")
        agent.clock.sleep(HOUR)
    told = [body for subject, body in hook.notices if "drafts not sent" in subject]
    assert len(told) == agent("digest", "--json").json["totals"]["failed"] == (mishap != "muted")
    assert all(draft in body and mishap in body and "zebra" not in body.lower() for body in told)


def test_a_fork_does_not_take_the_sources_queue_for_lost(agent, tmp_path):
    on_tuesday(agent)
    agent.add_posts(1)
    agent("inbox", "approve", *hold_drafts(agent), "--yes")
    agent(*JOB)
    assert "job-notify" not in agent("fork", agent.home, tmp_path / "copy").out
    assert agent("--home", tmp_path / "copy", "notify").out == ""


def test_an_address_that_fails_hides_neither_a_good_one_nor_another_that_fails(agent):
    on_tuesday(agent)
    get_suspended(agent)
    with http_receiver() as good, http_receiver() as bad:
        set_address(agent, "nosuch://hidden", bad.url, good.url)
        bad.status = 500
        for said in (agent("doctor", "--notify", code=1).out, agent("notify", code=1).err):
            assert "address 1 of" in said and "address 2 of" in said
    assert good.subjects == ["a test", "suspended"]


def test_a_paused_agent_is_not_silent_until_it_has_had_time_again(agent, hook):
    agent.add_posts(1)
    agent.cycle()
    agent("pause")
    agent.clock.sleep(3 * DAY)
    agent("notify")
    agent("resume")
    agent("notify")
    assert hook.subjects == []
    agent.clock.sleep(2 * DAY + HOUR)
    agent("notify")
    assert hook.subjects == ["silent"]


@pytest.mark.parametrize("asked", [False, True])
def test_outside_text_leaves_only_when_the_owner_asks(agent, hook, asked):
    agent.configure(notify_outside_text=asked, silent_hours=0, draft_hours=160)
    agent("inbox", "approve", stage(agent, "Be brief.\n", "rules/zebra.md", "rule", "Zebra rule"), "--yes")
    stage(agent, "I am new.\n", title="Zebra identity")
    for n in range(12):
        agent.add_episode(target_agent="zebra", content=f"Zebra stripes. {prose(n)}", internal_note="Unspoken.")
    agent.sandbox.add_post("zebra", "Zebra at https://bad.example/x", prose("zebra"), submolt="general")
    hold_drafts(agent)
    agent.clock.sleep(6 * DAY + 10 * HOUR)
    agent("notify")
    assert len(hook.notices) == 2
    assert ["zebra" in body.lower() for _, body in hook.notices] == [asked, asked]
    assert not re.search("Unspoken|bad.example", str(hook.notices))


def test_the_address_is_a_secret(agent, machine, hook, tmp_path):
    agent.env["MOLTBOOK_NOTIFY_URL"] = hook.url
    hook.status = 403
    get_suspended(agent)
    said = [agent(*INSTALL, "--json"), agent(*JOB, code=1), agent("doctor", "--notify", code=1), agent("status")]
    agent("backup", tmp_path / "backup.tar.gz")
    with tarfile.open(tmp_path / "backup.tar.gz") as archive:
        said += [archive.extractfile(member).read() for member in archive if member.isfile()]
    said += [path.read_bytes() for path in agent.home.rglob("*") if path.is_file() and path.name != ".env"]
    assert PASSWORD not in str(said) + machine.table.read_text()
    agent.configure(notify_url=hook.url)
    assert "Put MOLTBOOK_NOTIFY_URL in the home's .env" in agent("status", code=2).err


def test_doctor_sends_a_test_and_names_what_keeps_it_from_that(agent, hook, monkeypatch):
    def check(*flags):
        return agent("doctor", "--json", *flags, code=None).json["checks"][-1]

    assert check()["state"] == "ok" and hook.notices == []
    assert check("--notify")["state"] == "ok" and hook.subjects == ["a test"]
    agent.env["MOLTBOOK_NOTIFY_URL"] = "nosuch://hidden"
    assert (found := check())["state"] == "fail" and "hidden" not in str(found)
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "extra `notify`" in check()["cure"]


def test_a_schedule_of_the_first_release_gets_notices_from_its_catch_up(agent, machine):
    on_tuesday(agent)
    agent(*INSTALL, "--interval", 24, "--no-distill", "--no-notify")
    agent.configure(inbox_drafts=1)
    agent.add_posts(1)
    hold_drafts(agent)
    agent.clock.sleep(2 * HOUR)
    assert agent("job", "catch-up").out == ""
    path = agent.home / ".schedule" / "schedule.json"
    path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "version"}))
    assert "The inbox is full" in agent("job", "catch-up").out
