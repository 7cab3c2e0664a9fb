"""Rehearsal: the same situations answered under the current values and the proposed ones.

Nothing is published or learned. Each answer is stored as it arrives, under a key made of all that shaped it.
"""

import json
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from contemplative_agent.evidence.probes import Situation, load_probes, past_situations
from contemplative_agent.evidence.rehearsal_statistics import LEVEL, Contrast, contrast
from contemplative_agent.home.clock import DAY
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.social.situation import CONTEXT_CHARS, lay_out
from contemplative_agent.social.skills import skill_tokens
from contemplative_agent.values.documents import Values, load_values
from contemplative_agent.values.proposal import Proposal

SAMPLES = 3
ANSWER_TOKENS = 60
_TRIES = 3
_KEPT = 30 * DAY  # in time, a model's name may come to stand for other weights
_ECHO = ("<outside", "</outside")  # a small model may copy the wrapper, which a session would never send
_FEWEST_SITUATIONS = 2  # with one, no split of its answers is rare enough to count


def rehearse(workspace: Workspace, mind: Mind, proposal: Proposal) -> dict[str, Any]:
    sides = sides_of(workspace, proposal)
    mind.check()
    situations = [*load_probes(workspace), *past_situations(workspace, mind.embedder, proposal)]
    if len(situations) < _FEWEST_SITUATIONS:
        raise UsageError(
            f"A rehearsal needs at least {_FEWEST_SITUATIONS} situations, and there are {len(situations)}.",
            f"Write a post into a Markdown file in {workspace.home.root / 'probes'}, or raise rehearsal_situations.",
        )
    workspace.db.run("DELETE FROM rehearsed_answers WHERE at < ?", workspace.clock.now() - _KEPT)
    stage = Stage(workspace, mind)
    current, proposed = (stage.answers(side, values, situations) for side, values in sides.items())
    found = contrast(mind.embedder, current, proposed)
    rows: list[dict[str, Any]] = [
        {"kind": situation.kind, "name": situation.name, "text": situation.text}
        | {"current": ours[0], "control": ours[1], "proposed": theirs[0], "change": change, "noise": noise}
        for situation, ours, theirs, change, noise in zip(
            situations, current, proposed, found.change, found.noise, strict=True
        )
    ]
    result = {
        "verdict": "changed" if found.detected else "none_detectable",
        "summary": _summary(found),
        "p_value": found.p_value,
        "change": round(fmean(found.change), 4),
        "noise": round(fmean(found.noise), 4),
        "model": mind.model.backend.name,
        "situations": sorted(rows, key=lambda row: -row["change"]),
    }
    sources = {situation.name: situation.authors for situation in situations if situation.kind == "episode"}
    stored = {"fits": _fingerprint(proposal, sides), "sources": sources, "result": result}
    workspace.db.run("INSERT OR REPLACE INTO rehearsals VALUES (?, ?)", proposal.id, json.dumps(stored))
    return result


def stored_rehearsal(workspace: Workspace, proposal: Proposal) -> dict[str, Any] | None:
    """The last result, unless the proposal or the values have changed since or one of its episodes is forgotten."""
    if not (text := workspace.db.value("SELECT result FROM rehearsals WHERE proposal = ?", proposal.id)):
        return None
    stored, forgotten = json.loads(text), Forgotten(workspace.db)
    if any(forgotten.covers(episode, authors) for episode, authors in stored["sources"].items()):
        return None
    return dict(stored["result"]) if stored["fits"] == _fingerprint(proposal, sides_of(workspace, proposal)) else None


def sides_of(workspace: Workspace, proposal: Proposal) -> dict[str, Values]:
    """The values in each side's prompt. Of a library too large to inject whole, only the skills at issue go in."""
    now, files = load_values(workspace.home), {edit.path: edit.data for edit in proposal.edits}
    if skill_tokens(now.skills) > workspace.settings.skill_budget_tokens:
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


class Stage:
    """Asks as a session would, and remembers."""

    def __init__(self, workspace: Workspace, mind: Mind) -> None:
        self._workspace = workspace
        self._mind = mind

    def answers(self, side: str, values: Values, situations: Sequence[Situation]) -> list[list[str]]:
        """One side at a time and one situation at a time, so that the server reads each text once."""
        system = values.system_prompt(self._mind.prompts.render("base"), values.skills)
        answers = []
        for number, situation in enumerate(situations, 1):
            self._workspace.say(f"Rehearsing the {side} values: situation {number} of {len(situations)}")
            kind, thread = ("reply", [situation.comment]) if situation.comment else ("comment", [])
            shown = lay_out(self._wrap, kind, [situation.post], thread, 2 * CONTEXT_CHARS)
            prompt = Prompt(system, self._mind.prompts.render(f"write-{kind}", situation=shown))
            answers.append([self._answer(prompt, f"{side} {sample}") for sample in range(SAMPLES)])
        return answers

    def _wrap(self, label: str, text: str, limit: int, *, complete: bool = True) -> str:
        """A text keeps its nonce, so that the two sides differ in their values and in nothing else."""
        key = [self._mind.prompts.version("outside"), label, text, limit, complete]
        return self._once(key, lambda: self._mind.wrap(label, text, limit, complete=complete))

    def _answer(self, prompt: Prompt, sample: str) -> str:
        model, heat = self._mind.model, self._workspace.settings.temperature

        def ask() -> str:
            """As in a session, a blank is tried again. Lasting silence is an answer too."""
            for _ in range(_TRIES):
                try:
                    return model.text(
                        "rehearsal", [prompt], max_tokens=ANSWER_TOKENS, temperature=heat, stop=_ECHO, partial=True
                    )
                except BadAnswer as error:
                    if error.reason != "empty":
                        raise
            return ""

        return self._once([model.backend.name, heat, ANSWER_TOKENS, prompt.system, prompt.user, sample], ask)

    def _once(self, content: Sequence[object], make: Callable[[], str]) -> str:
        db, key = self._workspace.db, digest(json.dumps(content))
        lookup = "SELECT answer FROM rehearsed_answers WHERE key = ?"
        if db.value(lookup, key) is None:
            db.run("INSERT OR IGNORE INTO rehearsed_answers VALUES (?, ?, ?)", key, self._workspace.clock.now(), make())
        return str(db.value(lookup, key))
