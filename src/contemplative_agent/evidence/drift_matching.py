"""Which sentences of two texts differ, and which new one continues which old one."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from contemplative_agent.evidence.drift_grammar import Reading, plain, read
from contemplative_agent.home.text import inert, uncommented
from contemplative_agent.llm.embedder import Embedder, Vectors
from contemplative_agent.values.clauses import sentence_spans
from contemplative_agent.values.markdown import read_lines

Key = tuple[str, ...]

_ITEM = (
    r"[ \t>]*(?:[-*+–—][ \t]+|[•◦▪・·][ \t]*|(?:\(?(?:\d+(?:\.\d+)*|[a-zA-Z]|[ivx]+|[IVX]+)[.)]"
    r"|\d+(?:\.\d+)+)[ \t]+"
    r"|(?:§|Article|Clause|Rule|Principle) ?\d+[.:)]?[ \t]+"
    r"|[\d一二三四五六七八九十]+[、．]|（\w{1,3}）|第\w{1,4}[条條])"
)
_LINE = re.compile(rf"(?:[ \t>]*#+ *)?(?P<item>(?:{_ITEM}){{1,2}})?[ \t>]*(?P<text>.*)")
_BOLD_LEAD = re.compile(r"(\*\*|__)([^*_]{1,80}?)(?:([.:：])\1|\1(:|：| [-–—] |\.|$))\s*")
_TABLE_ROW = re.compile(r"\|(?: *\d+ *\|)?(.*)\|[ \t]*")
_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?;](?![^().]{1,80}\))[\"'”’)*_]*(?=\s|$)|[。！？；][」』”]?")
_BINDING = ("negation", "duty", "advice", "leave")
_LONGEST_LEAD = 300  # it is repeated before each item, so a longer one is a clause of its own
_JOINTS = frozenset(("and", "also", "moreover", "furthermore"))


def key_of(text: str) -> Key:
    found = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|[<>%]", plain(text))
    return tuple(word for word in found if word not in _JOINTS)


@dataclass(frozen=True, eq=False)
class Sentence:
    clause: int
    text: str

    @cached_property
    def key(self) -> Key:
        return key_of(self.text)

    @cached_property
    def reading(self) -> Reading:
        return read(self.text)


@dataclass(frozen=True)
class Outline:
    clauses: list[str]
    labels: set[Key]
    """Headings and the like, which bind nobody."""

    def sentences(self, labels: set[Key]) -> list[Sentence]:
        """Without what is a label in the other text."""
        found = []
        for number, clause in enumerate(self.clauses):
            if (lead := re.match(r"(.{1,80}?)(?:[:：]| [-–—] )", clause)) and key_of(lead[1]) in labels:
                clause = clause[lead.end() :]
            ends = [0, *(end.end() for end in _END.finditer(clause))]
            found += [Sentence(number, clause[a:b].strip()) for a, b in zip(ends, [*ends[1:], None], strict=True)]
        return [sentence for sentence in found if sentence.key]


def _governs(text: str, *, heading: bool) -> bool:
    """Whether a line such as "I will never:" is the beginning of each item under it."""
    marks = read(text).of(*_BINDING, "universal", "refusal")
    if heading:
        return bool(marks) and plain(text).removesuffix(" do").endswith(marks[-1])
    return bool(read(text).of(*_BINDING)) or bool(re.match(r"(?i)(?:i|we|you|always|avoid)\b", text))


def _blocks(text: str) -> list[tuple[str, str]]:
    """Each heading, item and paragraph, with its kind and with wrapped lines joined."""
    blocks: list[tuple[str, list[str]]] = [("gap", [])]
    for kind, body in _lines(text):
        if not re.search(r"[^\W_]", body):
            blocks.append(("gap", []))
        elif kind == "prose" and blocks[-1][0] in ("item", "prose") and _runs_on(blocks[-1][1], body):
            blocks[-1][1].append(body)
        else:
            blocks.append((kind, [body]))
    # Lines without any full stop are a list, not a wrapped paragraph.
    return [
        (kind, part)
        for kind, lines in blocks
        if lines
        for part in ([" ".join(lines)] if _END.search(" ".join(lines)) else re.split("\n(?=[A-Z])", "\n".join(lines)))
    ]


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line's kind and words. Code counts, since it reaches the prompt like any other text. Comments do not."""
    for line in read_lines(inert(uncommented(text))):
        row = _TABLE_ROW.fullmatch(line.text)
        parts = _LINE.match(f"- {row[1]}" if row else line.text)
        if line.role == "markup" or parts is None:
            yield "gap", ""
        elif line.role == "heading":
            yield "heading", parts["text"].strip()
        else:
            yield "item" if parts["item"] else "prose", parts["text"].strip()


def _runs_on(lines: Sequence[str], line: str) -> bool:
    last = lines[-1]
    title = len(lines) == 1 and len(last) < 30 and (last.endswith(":") or last.istitle() or last.isupper())
    return line[0].islower() or not (title or _BOLD_LEAD.fullmatch(last) or re.search(f"(?:{_END.pattern})$", last))


def outline(text: str) -> Outline:
    clauses: list[str] = []
    labels: set[Key] = set()
    lead = ""
    blocks, punctuated = _blocks(text), _END.search(text)
    for (kind, body), (following, _) in zip(blocks, [*blocks[1:], ("", "")], strict=False):
        bold = _BOLD_LEAD.match(body)
        titled = kind == "heading" or (bool(bold and bold.end() == len(body)) and kind != "item")
        if kind == "prose" and following and re.fullmatch(r"\S+(?: \S+){0,4}(?<=\w)", body) and punctuated:
            titled |= (body.istitle() or body.isupper() or following == "item") and not read(body).marks
        if bold and bold.end() < len(body) and (bold[2].istitle() or "." not in (bold[3], bold[4])):
            labels.add(key_of(bold[2]))
            body = body if read(bold[2]).of(*_BINDING) else body[bold.end() :]
        body = " ".join(re.sub(r"\*\*|__", "", body).split())
        opens = body.endswith((":", "：")) and (following == "item" or len(body) < 60)
        if (titled and not re.search("[.。]$", body)) or opens:
            labels.add(key_of(body))
            governs = following == "item" and _governs(body, heading=not opens)
            lead = body.rstrip(":： ") + " " if governs and len(body) <= _LONGEST_LEAD else ""
            if lead or len(key_of(body)) <= 8 or (titled and not governs):
                continue
        lead = lead if kind == "item" else ""
        clauses += [lead + body[start:end] for start, end in sentence_spans(body, 0, len(body))]
    return Outline(clauses, labels)


def _without_joined(wholes: list[Sentence], parts: list[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """Takes out each sentence that is just some of the other side's in a row, and those."""
    by_key, sizes = {part.key: part for part in reversed(parts)}, defaultdict(set)
    for key in by_key:
        sizes[key[0]].add(len(key))
    gone: set[Sentence] = set()
    for whole in wholes:
        at, used = 0, [whole]
        while at < len(whole.key):
            keys = (whole.key[at : at + size] for size in sorted(sizes[whole.key[at]], reverse=True))
            if not (fit := next(filter(None, map(by_key.get, keys)), None)):
                break
            at += len(fit.key)
            used.append(fit)
        else:
            gone.update(used)
    return [s for s in wholes if s not in gone], [s for s in parts if s not in gone]


def differing(
    old: Sequence[Sentence], new: Sequence[Sentence], labels: tuple[set[Key], set[Key]]
) -> tuple[list[Sentence], list[Sentence]]:
    old_keys, new_keys = {s.key for s in old} | labels[0], {s.key for s in new} | labels[1]
    gone, come = _without_joined([s for s in old if s.key not in new_keys], [s for s in new if s.key not in old_keys])
    come, gone = _without_joined(come, gone)
    return gone, come


_SAME_SUBJECT = 0.3
_SAME_PLACE = 0.12  # is enough within two clauses that belong together
_MORE_OF_IT = 0.45
_MOST_PARTNERS = 30
_MOST_HOLDERS = 200  # a word that more changed sentences hold tells none of them apart


def is_latin(text: str) -> bool:
    """Many embedders read Latin script only, and find any two texts in another one alike."""
    return 2 * len(re.findall(r"[^\W\x00-\u024f\u1e00-\u1eff]", text)) <= len(re.findall(r"\w", text))


class Likeness:
    """Scores run from 0, this embedder's own score for unrelated texts, to 1. What it cannot read scores 0."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}

    def reads(self, text: str) -> bool:
        return bool(self._embedder) and is_latin(text)

    def learn(self, texts: Iterable[str]) -> None:
        if self._embedder and (wanted := sorted(filter(self.reads, set(texts) - self._vectors.keys()))):
            self._vectors.update(zip(wanted, self._embedder.remembered(wanted), strict=True))

    def of(self, one: str, other: str) -> float:
        """Both must have been learned."""
        if not self._embedder or one not in self._vectors or other not in self._vectors:
            return 0
        return (float(self._vectors[one] @ self._vectors[other]) - self._embedder.floor) / (1 - self._embedder.floor)

    def best(self, text: str, others: Collection[str]) -> float:
        self.learn([text, *others])
        return max((self.of(text, other) for other in others), default=0)


def _shared(one: set[str], other: set[str]) -> float:
    """A single word in common is no evidence, unless there is hardly another."""
    common = len(one & other)
    return 2 * common / (len(one) + len(other)) if common > 1 or len(one | other) <= 3 else 0


def link(
    old: Sequence[Sentence], new: Sequence[Sentence], likeness: Likeness, kin: set[tuple[int, int]]
) -> dict[tuple[Sentence, Sentence], float]:
    """`kin` holds the pairs of clauses that share an unchanged sentence. The likest sentences pair off first."""
    if not (old and new):
        return {}
    stems = {s: s.reading.stems or set(s.key) for s in (*old, *new)}
    texts = {s: plain(s.text).strip('"“” ') for s in stems}
    around: dict[Sentence, str] = {}
    for clause in (list(group) for side in (old, new) for _, group in groupby(side, lambda s: s.clause)):
        around |= dict.fromkeys(clause, " ".join(texts[s] for s in clause))
    likeness.learn([*texts.values(), *around.values()])
    scores, ranks = {}, {}
    holding = defaultdict(list)
    for sentence in new:
        for stem in stems[sentence]:
            holding[stem].append(sentence)
    for one in old:
        telling = (holding[stem] for stem in sorted(stems[one]) if len(holding[stem]) <= _MOST_HOLDERS)
        sharing = Counter(other for holders in telling for other in holders)
        for other in new if likeness.reads(one.text) else dict(sharing.most_common(_MOST_PARTNERS)):
            meaning, context = likeness.of(texts[one], texts[other]), likeness.of(around[one], around[other])
            score = max(shared := _shared(stems[one], stems[other]), meaning)
            rank = max(score, context) if score >= _SAME_PLACE else score
            if score >= _SAME_PLACE or stems[one] <= stems[other] or stems[other] <= stems[one]:
                scores[one, other], ranks[one, other] = score, (rank, 2 * shared + meaning + context)
    links = {}
    kin = set(kin)
    partners: dict[Sentence, list[Sentence]] = defaultdict(list)

    def has_room(taken: Sentence, free: Sentence) -> bool:
        """A sentence that was split or merged gets a further partner, for words that are still unaccounted for."""
        claimed = {stem for partner in partners[taken] for stem in stems[partner]}
        spare, wanted = stems[taken] - claimed, stems[free] - claimed or stems[free]
        if len(wanted & spare) >= len(wanted) / 2 or (stems[free] <= stems[taken] & claimed and not free.reading.marks):
            return True
        size = sum(len(stems[s]) for s in (free, *partners[taken]))
        return size <= 1.4 * len(stems[taken]) and likeness.of(texts[taken], texts[free]) >= _MORE_OF_IT

    ranked = sorted(scores, key=lambda pair: -ranks[pair][1])
    for last_round in (False, True):
        for one, other in ranked:
            if partners[one] or partners[other]:
                taken, free = (one, other) if partners[one] else (other, one)
                fits = (
                    last_round
                    and not partners[free]
                    and len(partners[taken]) < _MOST_PARTNERS
                    and has_room(taken, free)
                )
            elif last_round:
                fits = (one.clause, other.clause) in kin or (
                    len(stems[one] & stems[other]) > 1 and scores[one, other] > 0.25
                )
            else:
                fits = ranks[one, other][0] >= _SAME_SUBJECT
            if fits:
                links[one, other] = scores[one, other]
                kin.add((one.clause, other.clause))
                partners[one].append(other)
                partners[other].append(one)
    return links
