"""The way of every action: written, screened, then sent or held as the level of autonomy says."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelUnavailable
from contemplative_agent.llm.mind import Mind
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.checks import doubts, is_novel
from contemplative_agent.social.outbox import Entry, Outbox
from contemplative_agent.social.platform import Account, Action, Kind
from contemplative_agent.social.review import Drafts, Reviewer
from contemplative_agent.social.sender import Sender
from contemplative_agent.social.writing import Writer

Autonomy = Literal["approve", "guarded", "auto"]

ATTEMPTS = 3
_MODEL_FLAWS = ("leaked_reasoning", "scaffolding", "meant_for_operator")
_WORTH_REWRITING = (*_MODEL_FLAWS, "parrots_the_post")  # slips, which a second sample seldom repeats
_FLAWED_IN_A_ROW = 3


@dataclass
class Drafting:
    """What the steps of one cycle share."""

    workspace: Workspace
    mind: Mind
    writer: Writer
    sender: Sender
    autonomy: Autonomy
    reviewer: Reviewer | None

    def __post_init__(self) -> None:
        self.platform, self.counts = self.sender.platform, self.sender.counts
        self.outbox = Outbox(self.workspace)

    @cached_property
    def account(self) -> Account:
        return replace(self.sender.account, texts=self.outbox.remote_ids())

    def out_of_time(self) -> bool:
        return self.workspace.clock.now() >= self.sender.deadline

    def no_room(self, kind: Kind, author: str | None = None) -> str | None:
        """Why no work on an action of this kind should begin. Every loop asks before each item."""
        AccountHealth(self.workspace).check()
        if kind in ("comment", "reply", "post"):
            if self.counts.unfit_model:
                return self.counts.unfit_model.reason
            self.mind.model.breaker.check()
        if self.out_of_time():
            return "out_of_time"
        return self.sender.pacing.no_room(kind, author, needs_inbox=self.autonomy != "auto")

    def begin(self, key: str, action: Action, **context: Any) -> Entry:
        return self._advance(self.outbox.open(key, action, **context))

    def send_ready(self) -> None:
        """What an earlier session cleared by itself must pass this session's level of autonomy too."""
        for entry in self.outbox.in_state("ready"):
            if self.outbox.state_of(entry.key) != "ready":  # taken back meanwhile
                continue
            if entry.approved_at or self._clears(entry.doubts):
                self.sender.send(entry)
            else:
                self._route(entry)

    def resume(self) -> None:
        """Finish the drafts that a model failure or a kill interrupted, earlier failures last."""
        for entry in sorted(self.outbox.in_state("drafting"), key=lambda entry: entry.attempts):
            AccountHealth(self.workspace).check()
            if self.out_of_time() or self.counts.unfit_model:
                return
            self._advance(entry)

    def _advance(self, entry: Entry) -> Entry:
        try:
            entry = self._written(entry) if entry.is_text else entry
        except BreakerOpen:
            raise
        except (ModelUnavailable, BadAnswer) as error:
            return self._not_written(self.outbox.find(entry.id) or entry, error)
        if entry.state == "blocked":
            self.counts.skip("screen", entry.reason, entry.id)
            self.workspace.say(f"Blocked {entry.action.kind} {entry.id} ({entry.reason})")
        if entry.is_text:
            self._watch_model(entry)
        return entry if entry.state == "blocked" else self._route(entry)

    def is_outage(self, error: AgentError, attempts: int) -> bool:
        """Whether the server is to blame, and not the input. It is, until an input fails again where another works."""
        return isinstance(error, ModelUnavailable) and not (attempts and self.writer.model_answers())

    def _not_written(self, entry: Entry, error: AgentError) -> Entry:
        # Only the embedding model can fail a draft that has its text.
        if self.is_outage(error, 0 if entry.action.text else entry.attempts):
            self.counts.could_not("write", error, entry.id)
            return self.outbox.update(entry, attempts=max(entry.attempts, 1))
        self.counts.lost("write", error, entry)
        state = "drafting" if entry.attempts + 1 < ATTEMPTS else "failed"
        return self.outbox.update(entry, attempts=entry.attempts + 1, state=state, reason=error.reason)

    def _watch_model(self, entry: Entry) -> None:
        """A blocked draft uses up its post, so a model that writes nothing fit to send must not go through the feed."""
        db = self.workspace.db
        if entry.state != "blocked":
            self.counts.drafts_passed += 1
            db.put("flawed_drafts", 0)
        elif entry.reason in _MODEL_FLAWS:
            db.put("flawed_drafts", flawed := db.get("flawed_drafts", 0) + 1)
            if flawed >= _FLAWED_IN_A_ROW and not self.counts.drafts_passed:
                self.counts.unfit_model = AgentError(
                    f"The model's last {flawed} drafts could not be sent ({entry.reason}), so drafting stopped.",
                    f"See one with `contemplative-agent inbox show {entry.id}`, then change the model or the prompts.",
                    reason="model_unfit",
                )
                self.counts.fault("screen", self.counts.unfit_model)

    def _written(self, entry: Entry) -> Entry:
        self.workspace.say(f"Writing {entry.action.kind} {entry.id}")
        entry = self.writer.write(entry)
        if entry.state == "blocked":
            return entry
        objection = self.sender.screen.objection(entry)
        if objection in _WORTH_REWRITING and not entry.attempts:
            self.workspace.calls.record("decision", "rewrite", objection, target=entry.id)
            return self._written(self.outbox.update(entry, action=replace(entry.action, text=""), attempts=1))
        if not objection and entry.action.kind == "post" and not entry.action.title:
            if is_novel(entry.action.text, self.workspace, self.mind.embedder):
                return self.writer.entitle(entry)
            objection = "not_novel"
        return self.outbox.update(entry, state="blocked", reason=objection) if objection else entry

    def _clears(self, found: tuple[str, ...]) -> bool:
        return self.autonomy == "auto" or (self.autonomy == "guarded" and not found)

    def _route(self, entry: Entry) -> Entry:
        found = doubts(entry)
        entry = self.outbox.update(entry, state="ready" if self._clears(found) else "waiting", reason="", doubts=found)
        if self.autonomy == "approve" and self.reviewer:
            entry = Drafts(self.workspace).review(entry, self.reviewer, self.sender.screen)
        if entry.state == "ready":
            self.sender.send(entry, just_approved=entry.approved_at is not None)
        elif entry.state == "waiting":
            self.counts.delivered(entry)
            self.counts.did("held", entry.id, doubts=found)
            self.workspace.say(f"Held {entry.action.kind} {entry.id} in the inbox")
        else:
            self.counts.skip("review", entry.state, entry.id)
        return self.outbox.find(entry.id) or entry
