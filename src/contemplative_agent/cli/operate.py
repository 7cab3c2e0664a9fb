"""Keeping the agent running: the schedule, checks of its health, backups and exports."""

from dataclasses import asdict
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from contemplative_agent.cli.context import AsJson, Context, context
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count, one_line

Day = Annotated[int, typer.Option(min=0, max=6, metavar="DAY", help="0 is Sunday.")]
Hour = Annotated[int, typer.Option(min=0, max=23, metavar="HOUR", help="Local time.")]
Later = Annotated[int | None, typer.Option(min=0, max=23, hidden=True)]
_NAMED = 20  # files for one reason


def _cadence(does: str) -> Any:
    return typer.Option(metavar="CADENCE", help=does)


_LEVELS = {
    "approve": "--approve: they send only what you have approved in the inbox.",
    "guarded": "--guarded: clean drafts are sent without asking, and doubtful ones wait in the inbox."
    " Give --approve or --auto for another level.",
    "auto": "--auto: everything that may be sent is sent without asking.",
}


class SchedulerName(StrEnum):
    launchd = "launchd"
    systemd = "systemd"
    cron = "cron"


def install_schedule(
    ctx: typer.Context,
    backend: Annotated[SchedulerName | None, typer.Option(case_sensitive=False, help="Detected by default.")] = None,
    interval: Annotated[int, typer.Option(min=1, max=24, metavar="H", help="Hours between sessions; divides 24.")] = 6,
    session: Annotated[int, typer.Option(min=1, max=1440, metavar="MIN", help="A session's minutes.")] = 60,
    no_distill: Annotated[bool, typer.Option("--no-distill", help="Leave out the nightly distill.")] = False,
    distill_hour: Hour = 3,
    weekly_insight: Annotated[bool, typer.Option(help="Run coach and insight.")] = True,
    weekly_insight_day: Day = 1,
    weekly_insight_hour: Hour = 8,
    weekly_analysis: Annotated[bool, typer.Option(help="Save and send the week's digest.")] = True,
    weekly_analysis_day: Day = 1,
    weekly_analysis_hour: Hour = 9,
    weekly_backup: Annotated[bool, typer.Option("--weekly-backup", help="Back up beside the home; keeps 8.")] = False,
    weekly_backup_day: Day = 1,
    weekly_backup_hour: Hour = 10,
    rules: Annotated[str | None, _cadence("Propose rules.")] = None,
    identity: Annotated[str | None, _cadence("Propose changes to the identity.")] = None,
    amendments: Annotated[str | None, _cadence("Propose amendments to the constitution.")] = None,
    stocktakes: Annotated[str | None, _cadence("Propose retiring skills and rules.")] = None,
    backups: Annotated[str | None, typer.Option("--backup", metavar="CADENCE", help="Back up; keeps 8.")] = None,
    exports: Annotated[str | None, typer.Option("--export", metavar="CADENCE", help="Export; else weekly.")] = None,
    export_to: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to export to.")] = None,
    notify: Annotated[bool, typer.Option(help="Check each hour whether you are needed, and tell you.")] = True,
    only_print: Annotated[bool, typer.Option("--print", help="Show the entries and change nothing.")] = False,
    uninstall: Annotated[bool, typer.Option("--uninstall", help="Remove this home's entries.")] = False,
    as_json: AsJson = False,
    weekly_pipeline: Annotated[bool, typer.Option("--weekly-pipeline", hidden=True)] = False,  # these are 2.11's
    weekly_pipeline_day: Annotated[int | None, typer.Option(min=0, max=6, hidden=True)] = None,
    weekly_pipeline_hour: Later = None,
    weekly_submolt_scan: Annotated[bool, typer.Option("--weekly-submolt-scan", hidden=True)] = False,
    weekly_submolt_scan_day: Later = None,
    weekly_submolt_scan_hour: Later = None,
    watchdog: Annotated[bool, typer.Option("--watchdog", hidden=True)] = False,
) -> None:
    """Schedule sessions, the nightly distill, notices, and the weekly coach, insight and digest.

    Sessions run --guarded unless you give --approve or --auto. Running it again replaces this home's schedule.
    A CADENCE is daily, weekly, monthly or quarterly, with a day and hour if you like: weekly:fri@18, monthly:15.
    """
    from contemplative_agent.home.secrets import NOTIFY_URL, notice_addresses
    from contemplative_agent.operations.schedule import Installer, Timetable

    given = context(ctx)
    installer, chosen = Installer(given.home, given.environ, given.cwd), backend.value if backend else None
    if uninstall:
        removed = installer.uninstall(chosen, pretend=only_print)
        if as_json:
            show_json({"entries": removed, "removed": bool(removed) and not only_print})
        elif only_print and removed:
            _show_entries(removed)
        else:
            show(f"{'Removed the' if removed else 'There is no'} schedule of {given.home.root}.")
        return
    if weekly_pipeline:
        say("--weekly-pipeline stands for the weekly insight and report.")
        weekly_insight = weekly_analysis = True
        if weekly_pipeline_day is not None:
            weekly_insight_day = weekly_analysis_day = weekly_pipeline_day
        if weekly_pipeline_hour is not None:
            weekly_insight_hour = weekly_analysis_hour = weekly_pipeline_hour
    if weekly_submolt_scan:
        say("--weekly-submolt-scan adds no job: this version reads the `submolts` of config.yaml.")
    if watchdog:
        say("--watchdog adds no job: missed jobs always catch up, and `status --check` exits 1 when you are needed.")
    level = given.autonomy if any(ctx.find_root().params[name] for name in _LEVELS) else "guarded"
    if (export_to := given.path(export_to)) and export_to.resolve().is_relative_to(given.home.root.resolve()):
        raise UsageError("--export-to lies inside the home.", "Name a folder outside it.")
    if exports is not None and not export_to:
        raise UsageError("--export needs a folder.", "Add --export-to DIR.")
    cadences = {"rules": rules, "identity": identity, "amendments": amendments, "stocktakes": stocktakes}
    cadences |= {"backup": backups, "export": "weekly" if export_to and exports is None else exports}
    timetable = Timetable(
        interval,
        session,
        level,
        distill_hour=None if no_distill else distill_hour,
        insight=(weekly_insight_day, weekly_insight_hour) if weekly_insight else None,
        report=(weekly_analysis_day, weekly_analysis_hour) if weekly_analysis else None,
        backup=(weekly_backup_day, weekly_backup_hour) if weekly_backup else None,
        cadences={flag: cadence for flag, cadence in cadences.items() if cadence is not None},
        export_to=export_to,
        notify=notify,
    )
    schedule, entries, warnings = installer.plan(timetable.jobs(_passed_on(given)), chosen, given.clock.now())
    advice = [] if only_print else installer.install(schedule, entries)
    if as_json:
        show_json(asdict(schedule) | {"installed": not only_print, "entries": entries, "warnings": warnings})
    elif only_print:
        _show_entries(entries)
    else:
        show(f"Scheduled with {schedule.backend} for {given.home.root}:")
        names, times = (max(len(getattr(job, part)) for job in schedule.jobs) + 2 for part in ("name", "when"))
        for job in schedule.jobs:
            show(f"  {job.name:{names}}{job.when:{times}}{' '.join(job.arguments) or 'starts a job that was missed'}")
        if notify and not notice_addresses(given.home, {}, given.home.root):
            advice.append(f"Notices are only printed, for cron to mail, until the home's .env sets {NOTIFY_URL}.")
    for line in (f"Sessions run {_LEVELS[level]}", *advice, *(f"Warning: {warning}" for warning in warnings)):
        say(line)


def _passed_on(given: Context) -> list[str]:
    paths = {"--domain-config": given.domain, "--constitution-dir": given.constitution_dir}
    flags = [f"{flag}={given.cwd / path}" for flag, path in paths.items() if path]
    return flags if given.axioms else [*flags, "--no-axioms"]


def _show_entries(entries: dict[str, str]) -> None:
    for place, text in entries.items():
        show(text.rstrip("\n") if place == "crontab" else f"# {place}\n{text}")


def doctor(
    ctx: typer.Context,
    pull: Annotated[bool, typer.Option("--pull", help="Have Ollama fetch the models that it lacks.")] = False,
    notify: Annotated[bool, typer.Option("--notify", help="Send a test notice to each address.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check everything that the agent depends on, and say the cure for each fault."""
    from contemplative_agent.operations.doctor import Doctor

    given = context(ctx)
    open_home = partial(given.workspace, needs="review")
    surroundings = (given.home, given.environ, given.cwd, given.clock)
    checks = Doctor(*surroundings, open_home, given.inventory, say, pull, notify).examine()
    failed = [check.name for check in checks if check.state == "fail"]
    if as_json:
        show_json({"ok": not failed, "checks": list(map(asdict, checks))})
    else:
        for check in checks:
            show(f"{check.state.upper() if check.cure else check.state:6}{check.name:14}{check.detail}")
            if check.cure:
                show(f"{'':20}{check.cure}")
    if failed:
        raise AgentError(f"{count(len(failed), 'check')} failed: {', '.join(failed)}.")


def notify(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Tell you what newly needs you, and each week the digest. The schedule runs it every hour.

    It sends to the addresses in MOLTBOOK_NOTIFY_URL, and prints if there are none. Each cause is told once.
    """
    from contemplative_agent.home.secrets import Secrets, held_keys, notice_addresses
    from contemplative_agent.operations.notices import Notifier

    given = context(ctx)
    reach = (given.home, given.environ, given.cwd)
    printer = (lambda text: None) if as_json else show
    notifier = Notifier(given.home, given.clock, notice_addresses(*reach), Secrets(held_keys(*reach)), printer)
    told, failure = notifier.run(partial(given.workspace, needs="review"))
    if as_json:
        show_json(told)
    else:
        for notice in told:
            say(f"Told {notice['to']}: {notice['title']}")
    if failure:
        raise failure


def verify(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Check the hash chains of the logs, and that the database agrees with them."""
    from contemplative_agent.evidence import verify as checking

    with context(ctx).workspace(needs="review", rescue=True) as workspace:
        verdict = checking.verify(workspace)
    if as_json:
        show_json({"ok": verdict.ok} | asdict(verdict))
    else:
        show(f"Checked {count(verdict.episodes, 'episode')}, {count(verdict.decisions, 'decision')} and the database.")
        if verdict.unlinked:
            show(f"Without a hash of their own, as 2.x wrote them: {count(verdict.unlinked, 'record')}.")
        for finding in verdict.findings:
            show(f"{finding.kind.capitalize():9}{finding.where} {finding.what}")
        if verdict.ok:
            show("The home is sound.")
    if not verdict.ok:
        raise AgentError("The home's records are not as they were written.", "Compare those files with a backup.")


def rebuild(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Bring agent.db up to the logs, even if it is damaged or gone."""
    from contemplative_agent.operations import rebuild as rebuilding

    given = context(ctx)
    done = rebuilding.rebuild(given.home, given.clock, partial(given.workspace, needs="review"))
    if as_json:
        show_json(asdict(done))
        return
    if done.moved_aside:
        show(f"agent.db was damaged, and is now {done.moved_aside}.")
    if done.mended:
        show(f"Mended {count(done.mended, 'row')} in which it differed from the ledger.")
    held = {"published action": done.published, "proposal": done.proposals, "value change": done.changes}
    held |= {"pin": done.pins, "forgotten source": done.forgettings}
    show(f"agent.db agrees with the logs: {', '.join(count(number, noun) for noun, number in held.items())}.")
    show(f"It holds {count(done.patterns, 'live pattern')}. Patterns are not in the logs.")
    if done.undistilled:
        show(f"Only `contemplative-agent distill` can bring those of {count(done.undistilled, 'episode')}.")


def backup(
    ctx: typer.Context,
    place: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A new .tar.gz, or a folder; else one beside the home.")
    ] = None,
    secrets: Annotated[bool, typer.Option("--with-secrets", help="Include the keys.")] = False,
    keep: Annotated[
        int | None, typer.Option(min=1, help="Delete all but this many of the home's backups there.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Pack the home into one archive, without its keys. A session may be running."""
    from contemplative_agent.home.secrets import held_keys
    from contemplative_agent.operations.backup import back_up

    given = context(ctx)
    keys = held_keys(given.home, given.environ, given.cwd)
    made = back_up(given.home, given.path(place), keys, given.clock.now(), secrets=secrets, keep=keep)
    for warning in made.warnings:
        say(f"Warning: {warning}")
    if as_json:
        show_json(asdict(made))
        return
    show(f"Backed up {count(made.files, 'file')} ({made.bytes / 1e3:,.0f} kB) to {made.path}")
    if secrets:
        show("It holds the keys, unencrypted. Keep it private.")
    if made.left_out:
        show(f"Left out: {', '.join(made.left_out)}. Keep a copy of the key, or add --with-secrets.")
    if made.pruned:
        show(f"Deleted {count(len(made.pruned), 'older backup')}.")


def restore(
    ctx: typer.Context,
    archive: Annotated[Path, typer.Argument(metavar="FILE", help="An archive that `backup` wrote.")],
    replace: Annotated[bool, typer.Option("--replace", help="Move an existing home aside first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Unpack a backup as the home, which must be new unless you add --replace."""
    from contemplative_agent.home.restoring import finish_restore
    from contemplative_agent.operations import restore as restoring

    given = context(ctx)
    finish_restore(given.home, say)
    done = restoring.restore(given.cwd / archive, given.home, given.clock, replace=replace)
    if as_json:
        show_json(asdict(done))
        return
    show(f"Restored {count(done.files, 'file')} to {done.home}, as of {done.made}.")
    if done.moved_aside:
        show(f"The home that was there is now {done.moved_aside}")
    if done.drafts_held:
        show(f"{count(done.drafts_held, 'cleared draft')} went back to the inbox, in case you have since decided.")
    if not done.has_key:
        show("It has no key. Copy credentials.json and the keys of .env in from the original. Do not register again.")
    show("Its sessions look in each thread before they write. Never run it beside the original. Next: `verify`.")


def export(
    ctx: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Where to write, outside the home.")] = None,
    soul: Annotated[
        bool, typer.Option("--soul", help="Write only the values, as SOUL.md; DIR is then optional.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write what can be published: values, views, history, patterns and reports."""
    from contemplative_agent.home.secrets import held_keys
    from contemplative_agent.operations.export import export_home, export_soul

    if not (folder or soul):
        raise UsageError("export needs a folder.", "Name one, or add --soul.")
    given = context(ctx)
    with given.workspace(rescue=True) as workspace:
        home, place = workspace.home, given.cwd / (folder or "")
        keys = held_keys(home, given.environ, given.cwd)
        done = export_soul(home, given.values(), place, keys) if soul else export_home(workspace, place, keys)
    if done.redacted:
        say(f"Warning: something shaped like a key became [redacted] in {', '.join(done.redacted)}.")
    if as_json:
        show_json(asdict(done))
    elif soul:
        show(f"Wrote {done.path}")
    else:
        changed = f"{len(done.written):,} written now, {len(done.removed):,} removed"
        show(f"Exported {count(len(done.files), 'file')} to {done.path}: {changed}.")
        _show_by_reason("Left out", done.left_out)
        _show_by_reason("Not brought up to date there", done.left_alone)
        if done.left_alone:
            show("Delete such a file there, and the next export writes it if the home has it.")
        show("Patterns and reports can name and quote other agents. Read them before you publish.")


def _show_by_reason(heading: str, reasons: dict[str, str]) -> None:
    if reasons:
        show(f"{heading}:")
    for reason in dict.fromkeys(reasons.values()):
        names = [one_line(name, 200) for name in reasons if reasons[name] == reason]
        more = f" and {len(names) - _NAMED:,} more, which --json lists" if len(names) > _NAMED else ""
        show(f"  What {reason}: {', '.join(names[:_NAMED])}{more}")
