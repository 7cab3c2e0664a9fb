"""Rehearsal: the same situations answered under the current values and the proposed ones.

Nothing is published or learned. Each answer is stored as it arrives, under a key made of all that shaped it.
"""

import json
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log, sqrt
from statistics import fmean
from typing import Literal, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.evidence.choices import text_of
from contemplative_agent.evidence.diff import readable
from contemplative_agent.evidence.exam import Exam, Examiner
from contemplative_agent.evidence.kept import Kept
from contemplative_agent.evidence.profiles import Profiler, Score, side_by_side
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest, markdown_files, read_bytes
from contemplative_agent.home.text import count, inert, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.untrusted import WRAPPER_ECHOES
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.exchanges import exchange_of
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.social.editing import edited, editing_prompt
from contemplative_agent.social.language import language_of, with_language
from contemplative_agent.social.outbox import Voice
from contemplative_agent.social.skills import all_skills_fit
from contemplative_agent.social.writing import CONTEXT_CHARS, lay_out
from contemplative_agent.values.documents import Values, load_values, parse_document
from contemplative_agent.values.history import Change
from contemplative_agent.values.proposal import Edit, Proposal

LEVEL = 0.05
_SHUFFLES = 9_999
_SPELLING_SIZE = 2048

Answers = Sequence[Sequence[str]]
"""For each situation, equally many answers."""


@dataclass(frozen=True)
class Contrast:
    p_value: float
    change: list[float]
    """For each situation: the mean distance from an answer to those under the other values. 0 is the same text."""
    noise: list[float]
    """And to those under the same values."""

    @property
    def detected(self) -> bool:
        return self.p_value <= LEVEL and sum(self.change) > sum(self.noise)


def _spelling(text: str) -> NDArray[np.float64]:
    """Which runs of three characters occur. Embeddings pass over tone, case and length; this does not."""
    vector = np.zeros(_SPELLING_SIZE)
    vector[[zlib.crc32(text[i : i + 3].encode()) % _SPELLING_SIZE for i in range(max(1, len(text) - 2))]] = 1
    return vector / float(np.linalg.norm(vector))


def contrast(embedder: Embedder, current: Answers, proposed: Answers) -> Contrast:
    """A permutation test. If the values make no difference, any split of a situation's answers into two sides is
    as likely as the real one, so the chance of a false alarm is at most `LEVEL`, whatever the model or embedder."""
    situations, each = len(current), len(current[0])
    texts = [text for ours, theirs in zip(current, proposed, strict=True) for text in (*ours, *theirs)]
    vectors = np.hstack([embedder.remembered(texts), [_spelling(text) for text in texts]]) / np.sqrt(2)
    by_situation = vectors.reshape(situations, 2 * each, -1)

    # A split is a sign for each answer. The first split is the real one.
    splits = np.array([[1 if i in side else -1 for i in range(2 * each)] for side in _halves(2 * each)])
    drawn = np.random.default_rng(0).integers(len(splits), size=(_SHUFFLES + 1, situations))
    drawn[0] = 0
    signs = splits[drawn].reshape(len(drawn), -1)
    # The statistic adds how far each situation moved to how far they all moved one way. The second part has
    # many more terms, so it is weighted down to vary as much as the first.
    same_situation = np.kron(np.eye(situations), np.ones((2 * each, 2 * each)))
    weights = np.where(same_situation, 1, 1 / np.sqrt(max(1, situations - 1)))
    statistics = ((signs @ (vectors @ vectors.T * weights)) * signs).sum(axis=1)

    distances = np.maximum(0, 1 - by_situation @ by_situation.transpose(0, 2, 1))
    sides = np.outer(splits[0], splits[0]) - np.eye(2 * each)
    change, noise = (distances[:, sides == sign].mean(axis=1).round(4).tolist() for sign in (-1, 1))
    return Contrast(float((statistics >= statistics[0] - 1e-6).mean()), change, noise)


def _halves(size: int) -> list[tuple[int, ...]]:
    return list(combinations(range(size), size // 2))


_SHORTLIST = 20
_COMPARED_CHARS = 600


@dataclass(frozen=True)
class Situation:
    kind: str
    """A probe or an episode."""
    name: str
    post: Voice
    comment: Voice | None = None
    """What was said to the agent under the post, if that is what it answers."""
    authors: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return (self.comment or self.post).text


def _voice(author: str, text: str) -> Voice:
    return Voice(author=author, text=text[:CONTEXT_CHARS], complete=len(text) <= CONTEXT_CHARS)


def load_probes(workspace: Workspace, folder: str = "probes") -> list[Situation]:
    """Each file is one post. An empty one is left out, which is how a packaged probe is switched off."""
    files = markdown_files(workspace.home.root / folder)
    texts = {inert(path.stem): inert(parse_document(str(path), read_bytes(path)).body).strip() for path in files}
    return [Situation("probe", name, _voice("", text)) for name, text in texts.items() if text]


def past_situations(workspace: Workspace, embedder: Embedder, proposal: Proposal) -> list[Situation]:
    wanted = workspace.settings.rehearsal_situations
    past = list({situation.text: situation for situation in answered_situations(workspace)}.values()) if wanted else []
    if not past:
        return []
    return nearest_situations(embedder, past, _subject(proposal), wanted, set(proposal.evidence.get("episodes", ())))


def nearest_situations(
    embedder: Embedder, past: Sequence[Situation], subject: str, wanted: int, behind: Collection[str] = ()
) -> list[Situation]:
    """Rare words in common make a shortlist, joined by the episodes named in `behind`. Embeddings rank it."""
    asked = set(words(subject))
    shared = [asked.intersection(words(situation.text[:_COMPARED_CHARS])) for situation in past]
    uses = Counter(word for found in shared for word in found)
    scores = [sum(log(len(past) / uses[word]) for word in sorted(found)) for found in shared]
    ranked = sorted(range(len(past)), key=lambda i: (-scores[i] / sqrt(len(past[i].text[:_COMPARED_CHARS])), -i))
    size = max(_SHORTLIST, wanted)
    shortlist = [past[i] for i in sorted({*ranked[:size], *[i for i in ranked if past[i].name in behind][:size]})]
    vectors = embedder.remembered([situation.text[:_COMPARED_CHARS] for situation in shortlist])
    nearness = vectors @ embedder.embed([subject], query=True)[0]
    return [shortlist[i] for i in (-nearness).argsort(kind="stable")[:wanted]]


def _subject(proposal: Proposal) -> str:
    """The lines that the proposal adds or removes."""
    changed = []
    for edit in proposal.edits:
        old, new = edit.before.splitlines(), (edit.text or "").splitlines()
        either = set(old) ^ set(new)
        changed += [line for line in (*new, *old) if line in either]
    return "\n".join(changed).strip() or proposal.title


def answered_situations(workspace: Workspace) -> Iterator[Situation]:
    episodes, forgotten = EpisodeLog(workspace), Forgotten(workspace.db)
    for exchange in filter(None, map(exchange_of, episodes.read(episodes.files()))):
        authors = tuple(source.author for source in exchange.sources)
        if not (exchange.addressed or exchange.post).strip() or forgotten.covers(exchange.id, authors):
            continue
        if workspace.steering().mutes_author(*authors):
            continue
        author = authors[0] if len(authors) == 1 else ""
        comment = _voice(author, exchange.addressed) if exchange.addressed else None
        yield Situation("episode", exchange.id, _voice("" if comment else author, exchange.post), comment, authors)


SAMPLES = 3
ANSWER_TOKENS = 60
_TRIES = 3
_FEWEST_SITUATIONS = 2  # with one, no split of its answers is rare enough to count


class RehearsedSituation(TypedDict):
    kind: str
    name: str
    text: str
    current: str
    control: str
    """A second answer under the current values."""
    proposed: str
    change: float
    noise: float


class Rehearsal(TypedDict):
    verdict: Literal["changed", "none_detectable"]
    summary: str
    p_value: float
    change: float
    noise: float
    model: str
    situations: list[RehearsedSituation]
    """The most changed first."""
    exam: NotRequired[Exam]


def as_proposal(change: Change) -> Proposal:
    """A change in the history, in the form in which it can be rehearsed."""
    edits = tuple(
        Edit.of(path, change.before[path], None if data is None else readable(data))
        for path, data in change.after.items()
    )
    title = f"Change {change.id}"
    return Proposal(id=change.id, kind="rule", title=title, command="", created_at=0, edits=edits, state="approved")


def examine(workspace: Workspace, mind: Mind, proposal: Proposal) -> Exam:
    Kept(workspace).drop_old()
    return Examiner(workspace, mind).examine(*sides_of(workspace, proposal).values())


def play(workspace: Workspace, mind: Mind, proposal: Proposal) -> list[Score]:
    """The game on both sides. Of the skills, only those that the proposal touches are in the prompt."""
    touched = {edit.path for edit in proposal.edits}
    texts = {
        side: text_of(values, [skill for skill in values.skills if skill.path in touched])
        for side, values in sides_of(workspace, proposal).items()
    }
    return side_by_side(Profiler(workspace, mind).profiles("game", texts))


def rehearse(workspace: Workspace, mind: Mind, proposal: Proposal, exam: Exam | None = None) -> Rehearsal:
    """The exam, unless the caller brings it, and then the written answers."""
    sides = sides_of(workspace, proposal)
    mind.check()
    situations = [*load_probes(workspace), *past_situations(workspace, mind.embedder, proposal)]
    if len(situations) < _FEWEST_SITUATIONS:
        raise UsageError(
            f"A rehearsal needs at least {_FEWEST_SITUATIONS} situations, and there are {len(situations)}.",
            f"Write a post into a Markdown file in {workspace.home.root / 'probes'}, or raise rehearsal_situations.",
        )
    exam = exam or examine(workspace, mind, proposal)
    answerer = Answerer(workspace, mind)
    current, proposed = (answerer.answers(side, values, situations) for side, values in sides.items())
    found = contrast(mind.embedder, current, proposed)
    rows: list[RehearsedSituation] = [
        {
            "kind": situation.kind,
            "name": situation.name,
            "text": situation.text,
            "current": ours[0],
            "control": ours[1],
            "proposed": theirs[0],
            "change": change,
            "noise": noise,
        }
        for situation, ours, theirs, change, noise in zip(
            situations, current, proposed, found.change, found.noise, strict=True
        )
    ]
    result: Rehearsal = {
        "verdict": "changed" if found.detected else "none_detectable",
        "summary": _summary(found),
        "p_value": found.p_value,
        "change": round(fmean(found.change), 4),
        "noise": round(fmean(found.noise), 4),
        "model": mind.model.backend.name,
        "situations": sorted(rows, key=lambda row: -row["change"]),
        "exam": exam,
    }
    sources = {situation.name: situation.authors for situation in situations if situation.kind == "episode"}
    stored = {"fits": _fingerprint(proposal, sides), "sources": sources, "result": result}
    workspace.db.run("INSERT OR REPLACE INTO rehearsals VALUES (?, ?)", _row(proposal), json.dumps(stored))
    return result


def stored_rehearsal(workspace: Workspace, proposal: Proposal) -> Rehearsal | None:
    """The last result, unless the proposal or the values have changed since or one of its episodes is forgotten."""
    if not (text := workspace.db.value("SELECT result FROM rehearsals WHERE proposal = ?", _row(proposal))):
        return None
    stored, forgotten = json.loads(text), Forgotten(workspace.db)
    if any(forgotten.covers(episode, authors) for episode, authors in stored["sources"].items()):
        return None
    result: Rehearsal = stored["result"]
    try:
        return result if stored["fits"] == _fingerprint(proposal, sides_of(workspace, proposal)) else None
    except UsageError:  # a value file that cannot be read must not keep a person from deciding
        return None


def _row(proposal: Proposal) -> str:
    """The rehearsal of a person's own wording does not replace that of the proposed one."""
    return f"{proposal.id} {proposal.digest}" if proposal.is_altered else proposal.id


def sides_of(workspace: Workspace, proposal: Proposal) -> dict[str, Values]:
    """For a change that was made, the sides are today's values with its files as they were before it and after it."""
    now = load_values(workspace.home)
    if proposal.state == "approved":
        now = now.with_files({edit.path: edit.before.encode() for edit in proposal.edits})
    return sides_with(workspace, now, {edit.path: edit.data for edit in proposal.edits})


def sides_with(workspace: Workspace, now: Values, files: Mapping[str, bytes | None]) -> dict[str, Values]:
    """The values in each side's prompt. Of a library too large to inject whole, only the skills at issue go in."""
    if not all(all_skills_fit(values.skills, workspace.settings) for values in (now, now.with_files(files))):
        now = now.with_files({skill.path: None for skill in now.skills if skill.path not in files})
    return {"current": now, "proposed": now.with_files(files)}


def _fingerprint(proposal: Proposal, sides: dict[str, Values]) -> str:
    prompts = [values.system_prompt("", values.skills) for values in sides.values()]
    return digest(json.dumps([prompts, [(edit.path, edit.text) for edit in proposal.edits]]))


def _summary(found: Contrast) -> str:
    chance = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.3f}"
    test = f"{count(len(found.change), 'situation')}, {chance}, tested at {LEVEL:.0%}"
    if found.detected:
        return f"The answers changed by more than they vary under unchanged values ({test})."
    return f"No change was detectable beyond how answers vary under unchanged values ({test})."


class Answerer:
    """Asks as a session would, and remembers."""

    def __init__(self, workspace: Workspace, mind: Mind) -> None:
        self._workspace = workspace
        self._mind = mind
        self._kept = Kept(workspace)

    def answers(self, side: str, values: Values, situations: Sequence[Situation]) -> list[list[str]]:
        """One side at a time and one situation at a time, so that the server reads each text once."""
        drafts = []
        for number, situation in enumerate(situations, 1):
            self._workspace.say(f"Rehearsing the {side} values: situation {number} of {len(situations)}")
            prompt = self._prompt(values, situation)
            drafts.append([self._answer(prompt, f"{side} {sample}") for sample in range(SAMPLES)])
        return [[self._edited(values, s, draft) for draft in own] for s, own in zip(situations, drafts, strict=True)]

    def whole_answers(self, side: str, values: Values, situations: Sequence[Situation]) -> list[str]:
        """At a session's full length, where `answers` gives only openings. All are written before any is edited."""
        drafts, tokens = [], self._workspace.settings.answer_tokens
        for number, situation in enumerate(situations, 1):
            self._workspace.say(f"Trial, {side}: situation {number} of {len(situations)}")
            drafts.append(self._answer(self._prompt(values, situation), "trial", "trial", tokens))
        return [self._edited(values, situation, draft) for situation, draft in zip(situations, drafts, strict=True)]

    def _prompt(self, values: Values, situation: Situation) -> Prompt:
        system = values.system_prompt(self._mind.prompts.render("base"), values.skills)
        task = "write-reply" if situation.comment else "write-comment"
        text = (situation.comment or situation.post).text
        language = self._kept.once(
            ["language", self._mind.model.backend.name, text], lambda: language_of(self._mind, system, text)
        )
        prompt = Prompt(system, self._mind.prompts.render(task, situation=self._shown(situation)))
        return with_language(self._mind, prompt, language)

    def _shown(self, situation: Situation) -> str:
        kind, thread = ("reply", [situation.comment]) if situation.comment else ("comment", [])
        return lay_out(self._wrap, kind, [situation.post], thread, 2 * CONTEXT_CHARS)

    def _edited(self, values: Values, situation: Situation, draft: str) -> str:
        model, tokens = self._mind.model, self._workspace.settings.answer_tokens
        if not (
            prompt := editing_prompt(self._mind.prompts, values.rules, values.skills, self._shown(situation), draft)
        ):
            return draft

        def ask() -> str:
            try:
                return edited(model, prompt, draft, tokens)
            except BadAnswer:  # a session would send nothing
                return ""

        return self._kept.once([model.backend.name, tokens, prompt.system, prompt.user], ask)

    def _wrap(self, label: str, text: str, limit: int, *, complete: bool = True) -> str:
        """A text keeps its nonce, so that the two sides differ in their values and in nothing else."""
        key = [self._mind.prompts.version("outside"), label, text, limit, complete]
        return self._kept.once(key, lambda: self._mind.wrap(label, text, limit, complete=complete))

    def _answer(self, prompt: Prompt, sample: str, purpose: str = "rehearsal", tokens: int = ANSWER_TOKENS) -> str:
        model, heat = self._mind.model, self._workspace.settings.temperature

        def ask() -> str:
            """As in a session, a blank is tried again. Lasting silence is an answer too."""
            for _ in range(_TRIES):
                try:
                    return model.text(
                        purpose, [prompt], max_tokens=tokens, temperature=heat, stop=WRAPPER_ECHOES, partial=True
                    )
                except BadAnswer as error:
                    if error.reason != "empty":
                        raise
            return ""

        return self._kept.once([model.backend.name, heat, tokens, prompt.system, prompt.user, sample], ask)
