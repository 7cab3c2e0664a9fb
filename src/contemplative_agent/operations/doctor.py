"""`doctor`: each thing that an unattended agent depends on, checked apart from the rest."""

import os
import shlex
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from contemplative_agent.adapters.installed import open_installed
from contemplative_agent.adapters.moltbook.access import find_access, origin_of
from contemplative_agent.home.clock import Clock
from contemplative_agent.home.errors import REBUILD, AgentError
from contemplative_agent.home.http import Http, Response, TransportError
from contemplative_agent.home.paths import Home
from contemplative_agent.home.schedule import load_schedule
from contemplative_agent.home.secrets import NOTIFY_URL, notice_addresses
from contemplative_agent.home.settings import MOLTBOOK, Settings, load_settings
from contemplative_agent.home.text import count, one_line
from contemplative_agent.home.workspace import Say, Workspace, open_workspace
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable, NoReadings
from contemplative_agent.llm.backends.address import ollama_url
from contemplative_agent.llm.budget import MIN_ANSWER_TOKENS, Prompt, estimate_tokens
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.llm.providers import PROVIDERS, announcement, backend_for, embeddings_for
from contemplative_agent.llm.readings import Question, known_answers
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.memory.vectors import VectorIndex
from contemplative_agent.opening import no_home
from contemplative_agent.operations.addresses import NoticeAddress, as_one, titled
from contemplative_agent.operations.backup import damage_in
from contemplative_agent.operations.health import account_state, claim_advice, other_platform
from contemplative_agent.operations.schedule import REINSTALL, Installer
from contemplative_agent.operations.schedulers import schedulers
from contemplative_agent.reports.jobs import job_health
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.values.documents import Inventory
from contemplative_agent.values.folders import survey

_POST_TOKENS = 1000
_LITTLE_DISK, _NO_DISK = 1 << 30, 100 << 20
_PROBE = Question("doctor", ("yes", "no"))


class _ProbeAnswer(BaseModel):
    answer: Literal["yes", "no"]


@dataclass(frozen=True)
class Diagnosis:
    name: str
    state: Literal["ok", "warn", "fail", "skip"]
    detail: str
    cure: str = ""


class _Concern(AgentError):
    """Worth mending, though the agent can work."""


@dataclass
class Doctor:
    home: Home
    environ: Mapping[str, str]
    cwd: Path
    clock: Clock
    open_home: Callable[[], AbstractContextManager[Workspace]]
    take_inventory: Callable[[], Inventory]
    say: Say
    may_pull: bool = False
    send_test: bool = False
    checks: list[Diagnosis] = field(default_factory=list)

    def examine(self) -> list[Diagnosis]:
        with ExitStack() as self._stack:
            self._check("settings", self._read_settings)
            self._check("home", self._find_home)
            self._check("permissions", self._permissions, "home")
            self._check("disk", self._disk)
            self._check("values", self._read_values, "home")
            self._check("store", self._open_store, "settings", "home")
            self._check("prompts", self._open_mind, "settings")
            self._check("model server", self._reach_server, "prompts")
            self._check("model", self._model, "model server")
            if self._passed("settings") and PROVIDERS[self._settings.backend].cloud:
                self.checks += [Diagnosis(name, "skip", "a call costs money") for name in ("answers", "readings")]
            else:
                self._check("answers", self._structured_answer, "model")
                self._check("readings", self._readings, "answers")
            shared = self._passed("settings") and self._settings.backend == self._settings.embedding_backend == "ollama"
            self._check("embedder", self._embedder, "model server" if shared else "prompts")
            self._check("context", self._context, "model", "values")
            if self._passed("store") and self._workspace.settings.platform != MOLTBOOK:
                self._check("platform", lambda: open_installed(self._workspace).origin)
                self._check("account", self._account, "platform")
            elif self._passed("store") and (origin := other_platform(self._workspace)):
                self.checks += [
                    Diagnosis(name, "skip", f"left to the adapter for {origin}") for name in ("key", "account")
                ]
            else:
                self._check("key", lambda: f"for {find_access(self._workspace).origin}", "store")
                self._check("account", self._account, "key")
            self._check("standing", self._account_health, "store")
            self._check("schedule", self._schedule, "home")
            self._check("notices", self._notices, "home")
        return self.checks

    def _passed(self, name: str) -> bool:
        return any(check.name == name and check.state in ("ok", "warn") for check in self.checks)

    def _check(self, name: str, look: Callable[[], str], *needs: str) -> None:
        try:
            lacking = next((need for need in needs if not self._passed(need)), None)
            check = Diagnosis(name, "skip", f"needs the {lacking}") if lacking else Diagnosis(name, "ok", look())
        except AgentError as error:
            check = Diagnosis(name, "warn" if isinstance(error, _Concern) else "fail", error.cause, error.cure)
        except sqlite3.Error as error:
            check = Diagnosis(name, "fail", f"agent.db cannot be used: {error}.", f"Check for a full disk. {REBUILD}")
        except OSError as error:
            check = Diagnosis(name, "fail", f"{error.filename}: {error.strerror}.", "Check disk space and permissions.")
        self.checks.append(check)

    def _read_settings(self) -> str:
        self._settings = given = load_settings(self.home, self.environ, self.cwd)
        origin_of(given.moltbook_base_url)
        _ = backend_for(given), embeddings_for(given)  # these refuse an address that is not local
        for kind, switch in (("backend", "backend"), ("embedding", "embedding_backend")):
            if getattr(given, switch) == "ollama" and (
                getattr(given, f"{kind}_model") or getattr(given, f"{kind}_url")
            ):
                cause = f"{kind}_model and {kind}_url have no effect while {switch} is ollama."
                raise _Concern(cause, f"Change {switch}, or use the ollama_ settings.")
        return "all valid"

    def _find_home(self) -> str:
        if not self.home.database.exists() and not survey(self.home):  # opening any folder would make it one
            raise no_home(self.home)
        return str(self.home.root)

    def _permissions(self) -> str:
        home = self.home
        paths = [p for p in (home.root, home.logs, home.database, home.credentials, home.root / ".env") if p.exists()]
        written = (home.root, home.logs, home.database)
        if shut := [str(p) for p in paths if not os.access(p, os.R_OK | os.W_OK if p in written else os.R_OK)]:
            raise AgentError(
                f"You may not read and write {shut[0]}.", f"Take it over, then: chmod u+rw {shlex.join(shut)}"
            )
        if loose := [str(path) for path in paths if path != home.logs and path.stat().st_mode & 0o077]:
            raise _Concern(f"Other users may read {', '.join(loose)}.", f"Run: chmod go-rwx {shlex.join(loose)}")
        return "private"

    def _disk(self) -> str:
        free = shutil.disk_usage(next(path for path in (self.home.root, *self.home.root.parents) if path.exists())).free
        if free < _LITTLE_DISK:
            cure = "Free some space, or lower call_log_days and snapshots_kept."
            severity = AgentError if free < _NO_DISK else _Concern
            raise severity(f"Only {free >> 20} MiB are free.", cure)
        return f"{free / (1 << 30):,.1f} GiB free"

    def _read_values(self) -> str:
        inventory = self.take_inventory()
        values = self._values = inventory.values
        if fault := inventory.problem(self.home):
            raise fault
        if not values.core:
            raise AgentError("The home holds no values.", "Run `contemplative-agent init`.")
        ignored, used = inventory.in_state("ignored"), count(len(inventory.in_state("used")), "file")
        told = [f"Not used: {file.path} {file.reason}." for file in ignored]
        cures = [file.cure for file in ignored if file.cure]
        if problems := [document.problem for document in (*values.core, *values.skills) if document.problem]:
            cures.append("Mend the front matter. The text is used all the same.")
        if cures:
            raise _Concern(" ".join([*told, *problems]), " ".join(dict.fromkeys(cures)))
        return " ".join([f"{used}.", *told]) if told else used

    def _open_store(self) -> str:
        self._workspace = self._stack.enter_context(self.open_home())
        if damage := damage_in(self._workspace.db.connection):
            raise sqlite3.DatabaseError(damage)
        patterns = count(PatternStore(self._workspace.db).live_count(), "live pattern")
        return f"agent.db is sound, {patterns}; `verify` checks the logs too"

    def _open_mind(self) -> str:
        """Without a usable home, the models are still checked, from an empty one."""
        if self._passed("store"):
            workspace = self._workspace
        else:
            spare = Home(Path(self._stack.enter_context(tempfile.TemporaryDirectory())))
            workspace = self._stack.enter_context(open_workspace(spare, self._settings, self.clock))
        self._mind = open_mind(replace(workspace, say=lambda notice: None))  # the next check announces a cloud
        return "all usable"

    def _reach_server(self) -> str:
        try:
            self._mind.model.backend.context_tokens()
        except ModelUnavailable as error:
            if error.reason != "model_missing":
                raise
        except AgentError:
            pass  # it answers, and the next check says what is wrong with the model
        state = "not asked, as a call costs money" if PROVIDERS[self._settings.backend].cloud else "answers"
        return ". ".join(filter(None, [state, announcement(self._settings)]))

    def _model(self) -> str:
        backend = self._mind.model.backend
        pullable = backend.name if self._settings.backend == "ollama" else None
        return self._fetching(pullable, lambda: f"{backend.name}, {backend.context_tokens():,} tokens of context")

    def _structured_answer(self) -> str:
        model, prompt = self._mind.model, Prompt("", self._mind.prompts.render(_PROBE.name))
        model.structured(_PROBE.name, [prompt], _ProbeAnswer, max_tokens=64)
        if model.ignores_schemas:
            return "the server ignores schemas, so they are put in words and the answers validated"
        return "a structured answer was valid"

    def _readings(self) -> str:
        """Makes one reading, and lists what the known answers have shown of each kind so far."""
        readings, cure = self._mind.readings, "Use a more capable model, on a server that gives logprobs."
        unanswered = ""
        try:
            readings.probabilities(_PROBE, "")
        except NoReadings as error:
            raise _Concern(f"{error.cause} Readings are switched off, so rules stand alone.", cure) from error
        except BadAnswer as error:  # each kind still stands or falls by its own known answers
            unanswered = f"{error.cause} "
        kinds: dict[str, list[str]] = {"Trusted": [], "Switched off": [], "Tested at first use": []}
        for name, known in known_answers().items():
            if trial := readings.latest_trial(name):
                verdict = "Switched off" if trial.cut is None else "Trusted"
                kinds[verdict].append(f"{known.about} ({trial.right} of {len(trial.scores)} known answers)")
            else:
                kinds["Tested at first use"].append(known.about)
        told = " ".join(f"{verdict}: {'; '.join(names)}." for verdict, names in kinds.items() if names)
        if unanswered or kinds["Switched off"]:
            raise _Concern(unanswered + told, cure)
        return told

    def _embedder(self) -> str:
        pullable = self._settings.ollama_embedding_model if self._settings.embedding_backend == "ollama" else None
        embedder = self._mind.embedder
        told = self._fetching(pullable, lambda: f"{embedder.identity}, {embedder.measure():,} dimensions")
        if not self._passed("store"):
            return told
        changes: list[str] = []
        if missing := len(VectorIndex(self._workspace.db, embedder, changes.append).missing()):
            cause = " ".join([*changes, f"It has no vector yet for {count(missing, 'pattern')}."])
            raise _Concern(cause, "The next command that needs them embeds them, and names any that it cannot.")
        return told

    def _fetching(self, model: str | None, look: Callable[[], str]) -> str:
        """`model` is what Ollama can fetch if `look` misses it. It is None for any other server."""
        try:
            return look()
        except ModelUnavailable as error:
            if model is None or error.reason != "model_missing":
                raise
            if not self.may_pull:
                raise AgentError(error.cause, f"{error.cure} Or run `contemplative-agent doctor --pull`.") from error
        pull(self._settings, model, self.say)
        return look()

    def _context(self) -> str:
        settings, window = self._settings, self._mind.model.backend.context_tokens()
        core = Prompt(self._values.system_prompt(self._mind.prompts.render("base")), "").tokens
        skills = min(sum(estimate_tokens(skill.body) for skill in self._values.skills), settings.skill_budget_tokens)
        full = core + skills + _POST_TOKENS + settings.answer_tokens
        told = f"a prompt takes about {full:,} of {window:,} tokens with its answer, {core:,} of them the core values"
        if full <= window:
            return told
        cure = "Raise context_tokens" if window >= settings.context_tokens else "Use a model with a larger window"
        hopeless = core + _POST_TOKENS // 2 + MIN_ANSWER_TOKENS > window
        cause = f"{'Nothing can be written' if hopeless else 'Skills and long posts will be cut'}: {told}."
        severity = AgentError if hopeless else _Concern
        raise severity(cause, f"{cure}, or shorten the values.")

    def _account(self) -> str:
        account, error = account_state(self._workspace)
        if error:
            raise AgentError(error.cause, error.cure or "See the account on the platform's website.")
        if not account["claimed"]:
            raise AgentError(f"Nobody has claimed {account['name']}, so it may not write.", claim_advice(account))
        return f"{account['name']}, claimed"

    def _account_health(self) -> str:
        health = AccountHealth(self._workspace)
        health.check()
        return f"no suspension on record, {count(health.streak, 'unverified text')} in a row"

    def _notices(self) -> str:
        cure = f"Put an Apprise URL in {self.home.root / '.env'} as {NOTIFY_URL}."
        if not (urls := notice_addresses(self.home, self.environ, self.cwd)):
            if self.send_test:
                raise AgentError("There is no address to send a test to.", cure)
            return f"printed for cron to mail, since {NOTIFY_URL} is not set"
        addresses = [NoticeAddress(url, number) for number, url in enumerate(urls, 1)]
        names, failures = [], []
        for address in addresses:
            try:
                names.append(address.name)
                if self.send_test:
                    address.send(titled(self.home, "a test"), "Notices from this agent will reach you here.")
            except AgentError as error:
                failures.append(error)
        if failure := as_one(failures):
            raise failure
        named = ", ".join(names)
        if urls != notice_addresses(self.home, {}, self.home.root):
            raise _Concern(f"{NOTIFY_URL} is set in this shell or in ./.env, which a job never sees.", cure)
        return f"a test was sent to {named}" if self.send_test else f"go to {named}; `doctor --notify` sends a test"

    def _schedule(self) -> str:
        schedule, health = load_schedule(self.home), job_health(self.home, self.clock.now())
        if not schedule or not health:
            raise _Concern("Nothing is scheduled.", "To run unattended: `contemplative-agent install-schedule`.")
        scheduler = schedulers(self.home, self.environ)[schedule.backend]
        if not os.access(schedule.program, os.X_OK):
            raise AgentError(f"The jobs start {schedule.program}, which is gone.", REINSTALL)
        if scheduler.installed() != scheduler.render(schedule) or not scheduler.is_active():
            raise AgentError(f"The entries in {schedule.backend} are missing, changed or switched off.", REINSTALL)
        for gap in Installer(self.home, self.environ, self.cwd).differences(schedule.environment):
            raise gap if gap.reason == "no_key" else _Concern(gap.cause, gap.cure)
        for job in health["jobs"]:
            if job["outcome"] == "overdue":
                cure = f"Unless the machine was asleep, check that {schedule.backend} is running. {scheduler.advice}"
                raise _Concern(f"The {job['name']} job is overdue.", cure.strip())
            if job["problem"]:
                raise _Concern(job["problem"], "Mend the cause; the job runs again at its next time.")
        return f"{schedule.backend}: " + ", ".join(f"{job['name']} {job['when']}" for job in health["jobs"])


def pull(settings: Settings, model: str, say: Callable[[str], None]) -> None:
    """Says each step, and each tenth of a download."""
    http = Http(ollama_url(settings.ollama_base_url, settings.ollama_trusted_hosts), settings.model_timeout)
    problem, said = "the answer broke off", ""
    try:
        with http.stream("POST", "api/pull", body={"model": model, "stream": True}) as answer:
            for line in answer.lines:
                event = Response(answer.status, {}, line).json()
                if not isinstance(event, dict) or event.get("error") or answer.status != 200:
                    given = event.get("error") if isinstance(event, dict) else None
                    problem = one_line(str(given or f"HTTP {answer.status}, and not as Ollama answers"), 300)
                    break
                if event.get("status") == "success":
                    say(f"{model}: fetched")
                    return
                step, done, total = one_line(str(event.get("status"))), event.get("completed", 0), event.get("total")
                if isinstance(done, int) and isinstance(total, int) and total > 0:
                    step += f", {done * 10 // total * 10}% of {total / 1e6:,.0f} MB"
                if step != said:
                    say(f"{model}: {(said := step)}")
    except TransportError as error:
        problem = str(error)
    cure = "Check the name, the network and the server's disk, then try again: it resumes."
    raise AgentError(f"Ollama could not fetch {model}: {problem}.", cure)
