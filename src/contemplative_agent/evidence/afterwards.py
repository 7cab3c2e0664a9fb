"""The agent's real texts before and after each adopted change, held against the criterion that it came with.

Readings are stored for good, so whatever shows them needs no model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from contemplative_agent.evidence.criterion import CriterionReader, counted_margin
from contemplative_agent.home.database import Database, State
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, NoReadings, OutOfCalls
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.model import CallBudget
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.exchanges import exchange_of
from contemplative_agent.social.feedback import read_marks
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.values.evidence import Criterion
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import Change
from contemplative_agent.values.proposal import Proposal

COMPARED = 200  # texts on each side, the nearest to the change
READ = 20  # of those
ENOUGH_READ = 10  # on each side, to say that a change has no effect
_LEAST_RISE, _LEAST_SHIFT = 0.1, 0.5  # in the share of texts that meet the criterion, and in their mean margin
_UNTRUSTED = "Readings are not trusted with this model, so new texts were left unread."
# For each change, the margin of each text that was read. None where the model gave no answer to it.
_MARGINS: State[dict[str, float | None]] = State("afterwards", dict[str, float | None], {})


@dataclass(frozen=True)
class WrittenText:
    """Published or rejected, and as the agent wrote it."""

    id: str
    at: float
    text: str
    values: Mapping[str, str]
    """The hashes of the value files in its prompt."""


@dataclass(frozen=True)
class AdoptedChange:
    change: Change
    proposal: Proposal
    before: Sequence[WrittenText]
    after: Sequence[WrittenText]
    """Only those whose prompt held the change. On both sides the nearest to it come first."""

    @property
    def criterion(self) -> Criterion | None:
        trial = self.proposal.evidence.get("trial")
        return trial["criterion"] if trial else None


def adopted_changes(workspace: Workspace, changes: Sequence[Change]) -> list[AdoptedChange]:
    """Those of `changes` that came from a proposal."""
    gate = Gate(workspace)
    approved = [(change, proposal) for change in changes if (proposal := gate.find(change.cause))]
    texts = _written_texts(workspace) if approved else []
    adopted = []
    for change, proposal in approved:
        hashes = change.hashes.items()
        before = [text for text in reversed(texts) if text.at < change.at]
        after = [t for t in texts if t.at >= change.at and all(t.values.get(path) == new for path, new in hashes)]
        adopted.append(AdoptedChange(change, proposal, before[:COMPARED], after[:COMPARED]))
    return adopted


def _written_texts(workspace: Workspace) -> list[WrittenText]:
    """Oldest first. An edited text counts in the agent's own wording, and not at all if that was not kept."""
    log, outbox, texts = EpisodeLog(workspace), Outbox(workspace), {}
    for episode in log.read(log.files()):
        if (exchange := exchange_of(episode)) and not episode.data.get("edited"):
            values = episode.data.get("values")
            texts[episode.id] = WrittenText(
                episode.id, episode.at, exchange.written, values if isinstance(values, dict) else {}
            )
    for mark in read_marks(workspace):
        if mark.id not in texts and mark.text and (entry := outbox.find(mark.id)):
            texts[mark.id] = WrittenText(mark.id, entry.created_at, mark.text, entry.values)
    return sorted(texts.values(), key=lambda text: text.at)


def read_new_texts(workspace: Workspace, mind: Mind, changes: Sequence[AdoptedChange]) -> str:
    """Returns why some were left unread, or nothing. Each reading is stored at once, so an outage loses none."""
    reader = CriterionReader(workspace, mind)
    try:
        with mind.model.rationed(CallBudget(workspace.settings.trial_calls)):
            for adopted in changes:
                if not (criterion := adopted.criterion) or not (texts := unread_texts(workspace.db, adopted)):
                    continue
                if not reader.can_read(criterion):
                    return _UNTRUSTED
                stored = _MARGINS.of(adopted.change.id)
                for number, text in enumerate(texts, 1):
                    workspace.say(f"Afterwards, {adopted.change.id}: reading text {number} of {len(texts)}")
                    try:
                        margin = reader.margin(criterion, text.text)
                    except NoReadings:  # which says nothing of this text
                        return _UNTRUSTED
                    except BadAnswer:
                        margin = None
                    stored.put(workspace.db, stored.get(workspace.db) | {text.id: margin})
    except OutOfCalls:
        return "The budget of calls (trial_calls) was spent, so some texts are left for the next run."
    return ""


def unread_texts(db: Database, adopted: AdoptedChange) -> list[WrittenText]:
    """None until there is a text after the change to compare with."""
    if not adopted.criterion or "unit" in adopted.criterion or not adopted.after:
        return []
    stored = _MARGINS.of(adopted.change.id).get(db)
    return [text for text in (*adopted.before[:READ], *adopted.after[:READ]) if text.id not in stored]


def margins(db: Database, adopted: AdoptedChange, texts: Sequence[WrittenText]) -> list[float]:
    """Of one side's texts, as far as they can be counted or have been read."""
    if adopted.criterion and "unit" in adopted.criterion:
        return [counted_margin(adopted.criterion, text.text) for text in texts]
    stored = _MARGINS.of(adopted.change.id).get(db)
    return [margin for text in texts if (margin := stored.get(text.id)) is not None]


def lack_of_effect(db: Database, adopted: AdoptedChange) -> str:
    """The figures which show that it changed nothing. Empty if it did, or if it is too early to tell."""
    before, after = (margins(db, adopted, side) for side in (adopted.before, adopted.after))
    if not adopted.criterion or min(len(before), len(after)) < ENOUGH_READ:
        return ""
    met_before, met_after = (sum(margin > 0 for margin in side) for side in (before, after))
    if met_after / len(after) - met_before / len(before) >= _LEAST_RISE or fmean(after) - fmean(before) >= _LEAST_SHIFT:
        return ""
    return (
        f'"{adopted.criterion["question"]}" got the wanted {adopted.criterion["wanted"]} for '
        f"{met_before} of {len(before)} texts before it, and {met_after} of {len(after)} with it"
    )
