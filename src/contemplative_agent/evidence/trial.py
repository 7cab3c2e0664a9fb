"""The trial of a skill or rule: situations that it was not written from, answered without it and with it.

Each answer is held against the criterion. A pair counts for the change if the answer came to meet it, or moved
clearly that way, which still shows when a reading says yes, or no, to every text. The reverse counts against.
"""

from collections.abc import Collection, Sequence
from math import ceil

from contemplative_agent.evidence.criterion import CLEAR_SHIFT, CriterionReader
from contemplative_agent.evidence.kept import Kept
from contemplative_agent.evidence.rehearsal import (
    Answerer,
    Situation,
    answered_situations,
    load_probes,
    nearest_situations,
)
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import Mind
from contemplative_agent.values.documents import Values
from contemplative_agent.values.evidence import Criterion, TrialPair, TrialResult, TrialVerdict
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Proposal

FEWEST_SITUATIONS = 4
NEEDED_GAIN = 3 / 8  # of the pairs, after those that count against are taken off
_FIRM = 1.0  # a margin that leaves no doubt


def trial_situations(
    workspace: Workspace, mind: Mind, written_from: Collection[str], subject: str = ""
) -> list[Situation]:
    """Past situations, filled up with probes. `written_from` names the episodes and probes to leave out.

    With a `subject` they are the nearest to it. Without, they are the newest, so that candidates share answers.
    """
    wanted, past = workspace.settings.trial_situations, list(answered_situations(workspace))
    used_posts = {situation.post.text for situation in past if situation.name in written_from} - {""}
    unused = [s for s in reversed(past) if s.name not in written_from and s.post.text not in used_posts]
    unused = list({situation.text: situation for situation in unused}.values())
    if subject and len(unused) > wanted:
        return nearest_situations(mind.embedder, unused, subject, wanted)
    probes = [*load_probes(workspace, "probes/everyday"), *load_probes(workspace)]
    return [*unused, *(probe for probe in probes if probe.name not in written_from)][:wanted]


def run_trial(
    workspace: Workspace,
    mind: Mind,
    criterion: Criterion,
    without: Values,
    with_it: Values,
    situations: Sequence[Situation],
    *,
    may_be_vague: bool = False,
) -> tuple[TrialVerdict, list[TrialPair]]:
    """It stops as soon as a failure is plain. A success is always shown on every situation."""
    reader, answerer = CriterionReader(workspace, mind), Answerer(workspace, mind)
    if not may_be_vague and reader.is_vague(criterion):
        return "vague", []

    def answered(side: str, values: Values, group: Sequence[Situation]) -> dict[Situation, tuple[str, float]]:
        """All are written before any is read, so that the server reads the values once."""
        texts = answerer.whole_answers(side, values, group)
        return {s: (text, reader.margin(criterion, text)) for s, text in zip(group, texts, strict=True)}

    before = answered("without it", without, situations)
    pairs = {situation: _pair(situation, *answer) for situation, answer in before.items()}
    if sum(margin < _FIRM for _, margin in before.values()) <= len(situations) // 8:
        return "followed_already", list(pairs.values())
    # The half with the most room to improve comes first: what does nothing there needs no further calls.
    worst_first, half = sorted(situations, key=lambda situation: before[situation][1]), ceil(len(situations) / 2)
    for group in (worst_first[:half], worst_first[half:]):
        for situation, (text, margin) in answered("with it", with_it, group).items():
            pairs[situation]["after"] = {"text": text, "margin": margin}
        if net_gain(pairs.values()) <= 0:
            break
    needed = NEEDED_GAIN * len(situations)
    if net_gain(pairs.values()) >= needed:
        return "works", list(pairs.values())
    room = sum(margin <= 0 for _, margin in before.values())
    return "followed_already" if room < needed else "no_effect", list(pairs.values())


def keep_trial(workspace: Workspace, proposal: Proposal, result: TrialResult) -> None:
    """Of a proposal that already waits, or of what a person has made of it."""
    if proposal.is_altered:
        Kept(workspace).store(["trial", proposal.id, proposal.digest], result)
    else:
        Gate(workspace).note_trial(proposal.id, result)


def stored_trial(workspace: Workspace, proposal: Proposal) -> TrialResult | None:
    """Only one of this very text."""
    if not proposal.is_altered:
        return proposal.evidence.get("trial")
    kept: TrialResult | None = Kept(workspace).result(["trial", proposal.id, proposal.digest])
    return kept


def _pair(situation: Situation, text: str, margin: float) -> TrialPair:
    return TrialPair(
        kind=situation.kind,
        name=situation.name,
        authors=list(situation.authors),
        text=situation.text,
        before={"text": text, "margin": margin},
        after=None,
    )


def gain(pair: TrialPair) -> int:
    """1 if the pair counts for the change, -1 if against, and else 0."""
    if pair["after"] is None:
        return 0
    if not pair["after"]["text"] and pair["before"]["text"]:
        return -1
    before, after = pair["before"]["margin"], pair["after"]["margin"]
    if before <= 0 < after or after - before >= CLEAR_SHIFT:
        return 1
    if after <= 0 < before or before - after >= CLEAR_SHIFT:
        return -1
    return 0


def net_gain(pairs: Collection[TrialPair]) -> int:
    return sum(map(gain, pairs))
