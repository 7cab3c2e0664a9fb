"""The way of every chosen action: written, checked, then held or sent as the level of autonomy says."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelUnavailable
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.checks import Screen, doubts, in_words, is_novel
from contemplative_agent.social.counts import SessionCounts
from contemplative_agent.social.english_patterns import gives_orders, speaks_of_money
from contemplative_agent.social.form import says_nothing
from contemplative_agent.social.meaning import DRAFT_KIND, NON_ANSWERS, MeaningCheck
from contemplative_agent.social.outbox import Entry, Outbox
from contemplative_agent.social.platform import Action
from contemplative_agent.social.review import Drafts, Reviewer
from contemplative_agent.social.sender import Sender
from contemplative_agent.social.steering import check_not_paused, is_for_muted_author
from contemplative_agent.social.topics import Topics
from contemplative_agent.social.writing import Writer

Autonomy = Literal["approve", "guarded", "auto"]

ATTEMPTS = 3
_MODEL_FLAWS = ("leaked_reasoning", "scaffolding", "meant_for_operator", "loop")
_WORTH_REWRITING = (*_MODEL_FLAWS, "parrots_the_post")  # slips, which a second sample seldom repeats
_FLAWED_IN_A_ROW = 3
_FLAWED_DRAFTS = State("flawed_drafts", int, 0)  # in a row, across sessions
_TITLES_COMPARED = 1000  # a platform may answer a repeated title with the old post
_TITLE_CHARS = 120


@dataclass
class Drafting:
    workspace: Workspace
    writer: Writer
    screen: Screen
    meaning: MeaningCheck
    embedder: Embedder
    sender: Sender
    counts: SessionCounts
    autonomy: Autonomy
    reviewer: Reviewer | None
    is_outage: Callable[[AgentError, int], bool]
    """Whether the server is to blame for a failure, given how often this input has failed before."""
    topics: Topics

    def __post_init__(self) -> None:
        self._outbox = Outbox(self.workspace)

    def begin(self, key: str, action: Action, **context: Any) -> None:
        """Open one action and carry it out."""
        list(self.carry_out([self.open(key, action, **context)]))

    def open(self, key: str, action: Action, **context: Any) -> Entry:
        for part in context.keys() & {"posts", "thread"}:  # an entry is logged, so no key may be in it
            context[part] = tuple(voice.without_keys(self.screen.secrets) for voice in context[part])
        return self._outbox.open(key, action, **context)

    def carry_out(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Yields each entry as it ends up. All are written before any is checked, so that the server reads each kind
        of prompt once. The next one is taken from `entries` only when the last is written."""
        written = []
        for entry in entries:
            try:
                entry = self._write(entry)
            except (ModelUnavailable, BadAnswer) as error:
                yield self._failed(entry, error)
                continue
            if entry.state == "blocked":
                self._report_blocked(entry)
                yield entry
            else:
                written.append(entry)
        for entry in map(self._current, written):  # a person may have decided meanwhile
            try:
                checked = self._check(entry) if entry.state == "drafting" else entry
            except (ModelUnavailable, BadAnswer) as error:
                yield self._failed(entry, error)
                continue
            if checked.state == "blocked":
                self._report_blocked(checked)
            elif checked.state == "drafting":
                self._note_fitness(checked)
                self._hold_or_send(checked)
            yield self._current(entry)

    def _write(self, entry: Entry) -> Entry:
        """A slip gets a second sample at once, while the server still holds the prompt."""
        while entry.is_text and entry.state == "drafting":
            if not entry.action.text and (entry := self._unless_muted(entry)).state == "drafting":
                self.workspace.say(f"Writing {entry.action.kind} {entry.id}")
                entry = self.writer.write(entry)
            if entry.state != "drafting" or entry.attempts or (slip := self._objection(entry)) not in _WORTH_REWRITING:
                break
            self.workspace.calls.record("decision", "rewrite", slip, target=entry.id)
            entry = self._outbox.update(entry, action=replace(entry.action, text=""), attempts=1)
        return entry

    def _check(self, entry: Entry) -> Entry:
        if not entry.is_text:
            if gives_orders(entry.answers):
                entry = self._outbox.update(entry, doubts=("may_obey_the_post",))
            return self._unless_muted(entry)
        objection = self._objection(entry)
        untitled = entry.action.kind == "post" and not entry.action.title
        must_be_novel = untitled and not entry.subject
        if not objection and must_be_novel and not is_novel(entry.action.text, self.workspace, self.embedder):
            objection = "not_novel"
        if objection:
            return self._outbox.update(entry, state="blocked", reason=objection)
        entry = self._with_title(entry) if untitled else entry
        # Only under --guarded do orders decide whether a person sees it, so only there is the model asked about them.
        raised = self.meaning.doubts(entry, read_source=self.autonomy == "guarded")
        return self._unless_muted(self._outbox.update(entry, doubts=raised))

    def _objection(self, entry: Entry) -> str:
        if says_nothing(entry.action.text):
            return "silent"
        return self.screen.objection(entry) or self.meaning.objection(DRAFT_KIND, entry.action.text) or ""

    def _with_title(self, entry: Entry) -> Entry:
        """If the model gives no usable title, or one that was used before, the post's first words serve."""
        title = self.writer.title(entry.action.text)
        unfit = self.screen.flaw(title) or says_nothing(title) or speaks_of_money(title)
        used = (words(post.action.title) for post in self._outbox.recent_texts(_TITLES_COMPARED, ("post",)))
        unfit = unfit or words(title) in used
        if unfit or self.meaning.objection(DRAFT_KIND, title) or self.meaning.doubt(DRAFT_KIND, title):
            title = re.split(r"(?<=[.!?])\s|\n", entry.action.text)[0].strip("#* ")
        most = min(_TITLE_CHARS, self.screen.limits.title_chars or _TITLE_CHARS)
        return self._outbox.update(entry, action=replace(entry.action, title=one_line(title, most)))

    def _unless_muted(self, entry: Entry) -> Entry:
        if is_for_muted_author(self.workspace, entry):
            return self._outbox.update(entry, state="blocked", reason="muted_author")
        if self.topics.cover_entry(entry):
            return self._outbox.update(entry, state="blocked", reason="muted_topic")
        return entry

    def _note_fitness(self, entry: Entry) -> None:
        if non_answer := next((doubt for doubt in entry.doubts if doubt in NON_ANSWERS), None):
            self._count_flawed(entry, non_answer)
        elif entry.is_text:
            self.counts.drafts_passed += 1
            _FLAWED_DRAFTS.put(self.workspace.db, 0)

    def _hold_or_send(self, entry: Entry) -> None:
        raised = tuple(dict.fromkeys((*doubts(entry), *entry.doubts)))
        state = "ready" if self._clears(raised) else "waiting"
        entry = self._outbox.update(entry, state=state, reason="", doubts=raised)
        if self.autonomy == "approve" and self.reviewer:
            check_not_paused(self.workspace)
            entry = Drafts(self.workspace).review(entry, self.reviewer, self.screen)
        if entry.state == "ready":
            self.sender.send(entry, just_approved=entry.approved_at is not None)
        elif entry.state == "waiting":
            self.counts.delivered(entry)
            self.counts.did("held", entry.id, doubts=raised)
            why = f": {in_words(*raised)}" if raised else ""
            self.workspace.say(f"Held {entry.action.kind} {entry.id} in the inbox{why}")
        else:
            self.counts.skip("review", entry.state, entry.id)

    def _clears(self, raised: tuple[str, ...]) -> bool:
        """Whether an action with these doubts goes out without a person."""
        if self.autonomy == "auto":
            return not any(doubt in NON_ANSWERS for doubt in raised)
        return self.autonomy == "guarded" and not raised

    def resume(self, deadline: float) -> None:
        """Finish the drafts that a model failure or a kill interrupted, earlier failures last."""
        for entry in sorted(self._outbox.in_state("drafting"), key=lambda entry: entry.attempts):
            AccountHealth(self.workspace).check()
            check_not_paused(self.workspace)
            if self.workspace.clock.now() >= deadline or self.counts.unfit_model:
                return
            list(self.carry_out([entry]))

    def send_ready(self) -> None:
        """What an earlier session cleared by itself must pass this session's level of autonomy too."""
        for entry in self._outbox.in_state("ready"):
            entry = self._current(entry)  # a person may have decided meanwhile
            if entry.state != "ready":
                continue
            check_not_paused(self.workspace)
            try:
                entry = self._unless_muted(entry)
            except BreakerOpen:
                raise
            except ModelUnavailable as error:
                self.counts.could_not("topic", error, entry.id)
                continue
            if entry.state == "blocked":
                self._report_blocked(entry)
            elif entry.approved_at or self._clears(entry.doubts):
                self.sender.send(entry)
            else:
                self._hold_or_send(entry)

    def _current(self, entry: Entry) -> Entry:
        return self._outbox.find(entry.id) or entry

    def _failed(self, entry: Entry, error: AgentError) -> Entry:
        if isinstance(error, BreakerOpen):
            raise error
        entry = self._current(entry)
        if self.is_outage(error, entry.attempts):
            self.counts.could_not("write", error, entry.id)
            return self._outbox.update(entry, attempts=max(entry.attempts, 1))
        self.counts.lost("write", error, entry)
        state = "drafting" if entry.attempts + 1 < ATTEMPTS else "failed"
        return self._outbox.update(entry, attempts=entry.attempts + 1, state=state, reason=error.reason)

    def _report_blocked(self, entry: Entry) -> None:
        self.counts.skip("screen", entry.reason, entry.id)
        if entry.reason == "silent":
            self.workspace.say(f"The model chose to say nothing in {entry.action.kind} {entry.id}")
        else:
            self.workspace.say(f"Blocked {entry.action.kind} {entry.id} ({entry.reason}): {in_words(entry.reason)}")
        if entry.reason in _MODEL_FLAWS:
            self._count_flawed(entry, entry.reason)

    def _count_flawed(self, entry: Entry, reason: str) -> None:
        """A draft uses up its post, so a model that writes nothing fit to send must not go through the feed."""
        flawed = _FLAWED_DRAFTS.get(self.workspace.db) + 1
        _FLAWED_DRAFTS.put(self.workspace.db, flawed)
        if flawed >= _FLAWED_IN_A_ROW and not self.counts.drafts_passed:
            self.counts.unfit_model = AgentError(
                f"The model's last {flawed} drafts could not be sent, so drafting stopped. "
                f"The latest: {in_words(reason)} ({reason}).",
                f"See one with `contemplative-agent inbox show {entry.id}`, then change the model or the prompts.",
                reason="model_unfit",
            )
            self.counts.fault("screen", self.counts.unfit_model)
