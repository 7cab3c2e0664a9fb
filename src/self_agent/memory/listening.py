"""Reading the user's own sentences for what lasts, what it replaces and what is to be forgotten.

Only what the model is sure of takes effect. What it doubts waits for review, and both memories stand meanwhile.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from contemplative_agent.home.text import one_line, words
from self_agent.memory.intake import Intake, named_by
from self_agent.memory.meaning import CONTRADICTS, FORGETS, KIND, OWN, PLACE, Belief, Judged, Meaning
from self_agent.memory.statements import Statement, holds_secret, statements, subjects
from self_agent.memory.store import Memory

_SENTENCES, _LONGEST = 12, 500
_ZONES = {"job": "work", "event": "episode"}


@dataclass(frozen=True)
class _Sentence:
    said: Statement
    kind: Judged
    message: str
    """Empty if the sentence is all of it."""
    beside_a_task: bool


class Listening:
    def __init__(self, meaning: Meaning, intake: Intake) -> None:
        self._meaning, self._intake, self._store = meaning, intake, intake.store

    def run(self, messages: Sequence[str]) -> Iterator[str]:
        """Every sentence's kind is read first, since a server keeps the prompt of one question at a time."""
        for sentence in [sentence for message in messages for sentence in self._unread(message)]:
            if self._intake.is_read(said := sentence.said):
                continue
            if said.command == "forget" or (not said.command and sentence.kind.likeliest == "erase"):
                yield self._forget(sentence)
            elif said.command:
                yield from self._file_request(sentence)
            else:
                yield from self._take(sentence)
            self._intake.mark_read(said)

    def _unread(self, message: str) -> list[_Sentence]:
        every = statements(message)
        due = [
            said
            for place, said in enumerate(every)
            if (said.command or (place < _SENTENCES and len(said.text) <= _LONGEST and len(words(said.text)) > 1))
            and not (said.pasted or holds_secret(said.text) or self._intake.is_read(said))
        ]
        kinds = [Judged(Belief.NO) if s.command == "forget" else self._meaning.ask(KIND, text=s.text) for s in due]
        task = any(kind.likeliest == "task" and not said.command for said, kind in zip(due, kinds, strict=True))
        alone = len(every) == 1 and every[0].sentence == message.strip() and not set(':："“「') & set(message)
        return [_Sentence(said, kind, "" if alone else message, task) for said, kind in zip(due, kinds, strict=True)]

    def _own(self, sentence: _Sentence) -> Belief:
        if not sentence.message:
            return Belief.SURE
        verdict = self._meaning.ask(OWN, text=sentence.message)
        return max(verdict.belief, Belief.DOUBT) if verdict.likeliest == "chat" else verdict.belief

    def _take(self, sentence: _Sentence) -> Iterator[str]:
        said, kind, intake = sentence.said, sentence.kind, self._intake
        if kind.belief is Belief.NO or self._store.holding(said.text) or self._overruled(said):
            return
        if intake.queue.state_of(said.text) == "rejected" or (own := self._own(sentence)) is Belief.NO:
            return
        old = self._contradicted(said, read=kind.belief is not Belief.UNKNOWN)
        if any(self._is_later(memory, said) for memory in old):
            return
        if kind.belief is Belief.UNKNOWN and kind.score <= 0 and not old:
            return
        instruction = kind.likeliest == "rule" or any(memory.instruction for memory in old)
        zone = self._zone(said, kind)
        # A fact that surely corrects a fact needs no other proof that it lasts. An order may be for one task only.
        corrects = kind.likeliest == "fact" and not instruction and Belief.SURE in old.values()
        lasts = corrects or (kind.belief is Belief.SURE and not (instruction and sentence.beside_a_task))
        if own is Belief.SURE and lasts:
            yield from self._settle(said, zone, old, instruction=instruction)
        else:
            why = "pasted" if own is not Belief.SURE else "conflict" if old else "user"
            yield intake.wait(said.text, zone, "user", why, [*old], instruction=instruction)

    def _file_request(self, sentence: _Sentence) -> Iterator[str]:
        """What was saved on request is put in its zone, and compared with what was known."""
        said, kind = sentence.said, sentence.kind
        instruction = not (kind.belief is Belief.SURE and kind.likeliest == "fact")
        saved = self._store.holding(said.text)
        waits = said.introduced and self._intake.queue.state_of(said.text) == "waiting"
        if not saved and not (waits and self._own(sentence) is Belief.SURE):
            return
        old = {m: belief for m, belief in self._contradicted(said).items() if not self._is_later(m, said)}
        zone = self._zone(said, kind)
        for memory in saved:
            self._store.set_instruction(memory.id, instruction)
            if memory.zone == "core" and memory.created_at >= (self._intake.heard_at(said.text) or 0):
                yield self._intake.move(memory, zone)
        if saved and kind.belief is Belief.NO and kind.likeliest == "task":  # "Don't forget to close the file"
            yield self._intake.ask_to_forget(saved[0], "user")
        elif old or not saved:
            yield from self._settle(said, zone, old, instruction=instruction)

    def _settle(self, said: Statement, zone: str, old: dict[Memory, Belief], *, instruction: bool) -> Iterator[str]:
        """It replaces one memory at most, and what holds in one project never replaces what holds everywhere."""
        saved = self._store.holding(said.text)
        zone = self._store.zone(saved[0].zone if saved else zone)
        sure = [memory for memory, belief in old.items() if belief is Belief.SURE]
        sure = [memory for memory in sure if not self._narrower(said, memory)][:1]
        if sure and not saved:
            zone = sure[0].zone
        if sure or not saved:
            yield self._intake.keep(said.text, zone, "reflection", sure, instruction=instruction)
        if doubtful := [memory for memory in old if memory not in sure]:
            yield self._intake.wait(said.text, zone, "user", "conflict", doubtful[:1], instruction=instruction)

    def _narrower(self, said: Statement, old: Memory) -> bool:
        """It is about this project, and the old memory is not."""
        if old.zone == self._store.project_zone:
            return False
        local = said.names_project or self._meaning.ask(PLACE, text=said.text).belief is Belief.SURE
        return local and self._meaning.ask(PLACE, text=old.text).belief < Belief.DOUBT

    def _contradicted(self, said: Statement, *, read: bool = True) -> dict[Memory, Belief]:
        """The likeliest first. Without a reading, a memory that shares half its words is worth a question."""
        found = []
        for memory in self._intake.nearby(said.text):
            verdict = Judged(Belief.UNKNOWN)
            if read:
                verdict = self._meaning.ask(CONTRADICTS, old=memory.text, new=said.text)
            if verdict.belief > Belief.UNKNOWN or (verdict.belief is Belief.UNKNOWN and _alike(memory.text, said.text)):
                found.append((verdict, memory))
        return {memory: verdict.belief for verdict, memory in sorted(found, key=lambda pair: -pair[0].score)}

    def _zone(self, said: Statement, kind: Judged) -> str:
        if said.names_project:
            return "project"
        if kind.belief is Belief.UNKNOWN:
            return "core"
        place = self._meaning.ask(PLACE, text=said.text)
        fact = kind.likeliest == "fact"
        if place.belief >= (Belief.DOUBT if fact else Belief.SURE):
            return "project"
        return _ZONES.get(place.likeliest, "core") if fact else "core"

    def _forget(self, sentence: _Sentence) -> str:
        said, intake = sentence.said, self._intake
        if not (wanted := subjects(said.text)):  # as in "Forget it"
            return ""
        if (own := self._own(sentence) if said.introduced or not said.command else Belief.SURE) is Belief.NO:
            return ""
        near = [*self._store.holding(said.text), *intake.nearby(said.text)]
        near = [memory for memory in near if not self._is_later(memory, said)]
        found, sure = named_by(said, near)
        if sure and said.command:
            return intake.retire(found[0], "reflection")
        verdicts = {memory: self._meaning.ask(FORGETS, request=said.sentence, note=memory.text) for memory in near}
        best = max(near, key=lambda memory: verdicts[memory].score, default=None)
        if best and verdicts[best].belief is own is Belief.SURE and sentence.kind.belief is not Belief.UNKNOWN:
            return intake.retire(best, "reflection")
        if best and verdicts[best].belief > Belief.UNKNOWN:
            return intake.ask_to_forget(best)
        if intake.queue.state_of(said.text) == "waiting":
            intake.queue.withdraw(said.text)
            return f"Taken out of the review queue: {one_line(said.text, 200)}"
        if alike := found or [m for m in near if verdicts[m].belief is Belief.UNKNOWN and wanted & subjects(m.text)]:
            return intake.ask_to_forget(alike[0])
        return f'Nothing was forgotten: no memory matches "{one_line(said.text)}". `memory list` shows them all.'

    def _overruled(self, said: Statement) -> bool:
        """The same words were retired or replaced after they were said."""
        at = self._intake.heard_at(said.text) or 0
        return any((memory.ended_at or 0) >= at for memory in self._store.with_text(said.text))

    def _is_later(self, memory: Memory, said: Statement) -> bool:
        at = self._intake.heard_at(said.sentence if said.command == "forget" else said.text) or 0
        return (self._intake.heard_at(memory.text) or memory.created_at) > at


def _alike(old: str, new: str) -> bool:
    return 0 < 2 * len((known := subjects(old)) & subjects(new)) >= len(known)
