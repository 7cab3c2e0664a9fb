"""The few exchanges of a period that are most worth reading. They are chosen by counts, and steer nothing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from contemplative_agent.home.text import count, words
from contemplative_agent.memory.episodes import Episode
from contemplative_agent.reports.outcomes import Outcome

MIN_COMPARED = 10
_SHOWN = 2
_RARE = 0.02  # a word is rare if at most this share of the agent's other texts hold it
_ALIKE = 0.1  # unusual texts are of one sort if they share this much of their rare words


@dataclass(frozen=True)
class PublishedText:
    episode: Episode

    @property
    def kind(self) -> str:
        return self.episode.text("action")

    @property
    def author(self) -> str:
        """Whom it answers. An own post answers nobody."""
        return "" if self.kind == "post" else self.episode.text("target_agent")

    @property
    def theirs(self) -> str:
        return "" if self.kind == "post" else self.episode.text("their_comment") or self.episode.text("original_post")

    @cached_property
    def words(self) -> list[str]:
        return words(self.episode.text("content"))


Standout = tuple[PublishedText, str]
"""With why it was chosen, in words that quote nothing."""


def received(texts: Sequence[PublishedText], outcomes: Mapping[str, Outcome]) -> tuple[list[Standout], list[Standout]]:
    """The best and the worst, by replies plus votes. Of texts that did equally badly, the longest cost the most."""

    def score(text: PublishedText) -> int:
        replies, votes = outcomes[text.episode.id]
        return replies + (votes or 0)

    def worded(text: PublishedText) -> str:
        replies, votes = outcomes[text.episode.id]
        return count(replies, "reply", "replies") + ("" if votes is None else f" and {count(votes, 'vote')}")

    read = sorted((text for text in texts if text.episode.id in outcomes), key=lambda t: (score(t), -len(t.words)))
    if not read:
        return list(_longest_threads(texts)), []
    lowest = score(read[0])
    best = [text for text in read[::-1][:_SHOWN] if score(text) > 0 and (score(text) > lowest or text is read[-1])]
    worst = [text for text in read[:_SHOWN] if text not in best and (score(text) < 0 or (text is read[0] and read[1:]))]
    worst = [text for text in worst if not best or score(text) < score(best[-1])]
    ties = sum(score(text) == lowest for text in read)
    longest = f" It is the longest of the {ties} that did as badly." if ties > 1 and lowest >= 0 else ""
    return [(t, f"It got {worded(t)}.") for t in best], [(t, f"It got {worded(t)}.{longest}") for t in worst]


def _longest_threads(texts: Sequence[PublishedText]) -> Iterator[Standout]:
    """Where no outcome was read, as under 2.x, the agent's own replies show where others wrote back."""
    threads: dict[str, list[PublishedText]] = {}
    for text in texts:
        if (post := text.episode.text("post_id")) and (text.kind == "reply") == (post in threads):
            threads.setdefault(post, []).append(text)
    for first, *replies in sorted(threads.values(), key=len, reverse=True)[:_SHOWN]:
        if replies:
            yield first, f"Its thread drew {count(len(replies), 'comment')} that the agent went on to answer."


def unlike_the_agent(texts: Sequence[PublishedText], earlier: Sequence[PublishedText]) -> list[Standout]:
    """Those with at least twice the usual share of words that the agent hardly uses, one of each sort."""
    known = [*earlier, *texts]
    if len(known) < MIN_COMPARED or not (texts := [text for text in texts if text.words]):
        return []
    users = Counter(word for text in known for word in set(text.words))
    rare = [{word for word in text.words if users[word] - 1 <= _RARE * len(known)} for text in texts]
    shares = [len(found) / len(set(text.words)) for text, found in zip(texts, rare, strict=True)]
    usual = median(shares)
    left = sorted((n for n, share in enumerate(shares) if share >= max(2 * usual, 0.2)), key=lambda n: -shares[n])
    chosen: list[Standout] = []
    while left and len(chosen) < _SHOWN:
        first, *left = left
        alike = [n for n in left if len(rare[n] & rare[first]) >= _ALIKE * len(rare[n])]
        left = [n for n in left if n not in alike]
        why = f"{shares[first]:.0%} of its words are rare for the agent, where {usual:.0%} is usual."
        if alike:
            why += f" {count(len(alike), 'more text shares', 'more texts share')} its vocabulary."
        chosen.append((texts[first], why))
    return chosen
