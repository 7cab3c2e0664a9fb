"""The judge: whether it ranks the posts that a live agent answered above others, and what that costs."""

import html
from collections import Counter
from dataclasses import replace
from os.path import commonprefix
from statistics import mean

from benchmarks.answers import Call
from benchmarks.bench import Agent, Bench, Row, shuffled
from contemplative_agent.llm.backend import Request
from contemplative_agent.social.platform import Post

LENGTH = 480
WANTED, OTHERS = 30, 40
READ, WRITTEN = 26, 7  # tokens a second: a 3B model on two cores
CHAT_ENDING = 9  # tokens that a chat template adds after the prompt, which are always read again


def real_posts(bench: Bench) -> list[list[Post]]:
    """Those that were answered, and the rest. The first of each list are the test set.

    Length, titles and HTML entities would tell the two apart, so all are bodies alone, unescaped and cut alike.
    """
    groups = {True: [], False: []}
    for row in shuffled(bench.rows_of("feed.jsonl"), lambda row: row["id"]):
        body = html.unescape(row["content"] or "")
        if len(body) >= LENGTH:
            groups[bool(row["engaged"])].append(Post(row["id"], "someone", "", body[:LENGTH], complete=False))
    return [groups[True], groups[False]]


def cases(bench: Bench) -> tuple[list[Post], list[Post]]:
    if bench.data:
        wanted, others = real_posts(bench)
        return wanted[:WANTED], others[:OTHERS]
    own = bench.cases("judge")
    return as_posts(own["wanted"]), as_posts(own["others"])


def as_posts(texts: list[str]) -> list[Post]:
    return [Post("post", "someone", "", text) for text in texts]


def ranked_rightly(high: list[float], low: list[float]) -> float:
    """The share of pairs in the right order, with a tie as half: the area under the ROC curve."""
    return mean((a > b) + (a == b) / 2 for a in high for b in low)


def judge_of(agent: Agent):
    from contemplative_agent.social.judge import Judge
    from contemplative_agent.social.skills import SkillChooser

    return Judge(
        agent.mind, agent.workspace.settings.interests, SkillChooser(agent.workspace, agent.mind, agent.values)
    )


def recorded(agent: Agent, ask, posts: list[Post]) -> tuple[list, list[Call]]:
    """The answers and their calls, without those that test the model on known answers."""
    calls = agent.mind.model.backend.calls
    if posts:
        ask(posts[0])
    calls.clear()
    return [ask(post) for post in posts], list(calls)


def seconds(agent: Agent, calls: list[Call]) -> float:
    """Computed from tokens. The start that all prompts share is read once, so it is counted out."""
    if not calls:
        return 0
    shared = commonprefix([call.prompt for call in calls])  # noqa: RUF071 (these are not paths)
    whole = agent.mind.model.backend.generate(Request(calls[0].system, shared, 1, 0)).prompt_tokens or 0
    cached = whole - CHAT_ENDING
    return sum(max(0, call.prompt_tokens - cached) / READ + (call.output_tokens - 1) / WRITTEN for call in calls)


def ranking_rows(bench: Bench, high: list[float], low: list[float], cost: float) -> list[Row]:
    scores = high + low
    order, each = ranked_rightly(high, low), cost / len(scores)
    rows = [
        Row(f"Pairs in the right order, of {len(high)} x {len(low)}", f"{order:.3f}"),
        Row("Computed seconds a post, the check for bait included", f"{each:.2f}"),
        Row("Posts with the commonest score", f"{Counter(scores).most_common(1)[0][1]} of {len(scores)}"),
        Row("Wanted posts at 0.8 or more", f"{sum(score >= 0.8 for score in high)} of {len(high)}"),
        Row("Other posts at 0.8 or more", f"{sum(score >= 0.8 for score in low)} of {len(low)}"),
    ]
    if bench.released_rows:
        least, spent = (float(bench.released_rows[row.label].figure) for row in rows[:2])
        rows[0] = replace(rows[0], target="no worse", met=round(order, 3) >= least)
        rows[1] = replace(rows[1], target="half", met=each <= spent / 2)
    return rows


def measure_release(bench: Bench, agent: Agent, wanted: list[Post], others: list[Post]) -> list[Row]:
    from contemplative_agent.social.composer import Composer

    scores, calls = recorded(agent, Composer(agent.workspace, agent.mind, agent.values, None).judge, wanted + others)
    return ranking_rows(bench, scores[: len(wanted)], scores[len(wanted) :], seconds(agent, calls))


def measure(bench: Bench) -> list[Row]:
    wanted, others = cases(bench)
    own, posts = bench.cases("judge"), wanted + others
    with bench.agent() as agent:
        if bench.released:
            return measure_release(bench, agent, wanted, others)
        judge, settings = judge_of(agent), agent.workspace.settings

        def stopped(post: Post) -> bool:
            """Without the reading, it is the judgment under a schema that gives bait a score of 0."""
            return judge.is_bait(post) or (not judge.reads_bait() and judge.score(post) == 0)

        scores, calls = recorded(agent, judge.score, posts)
        acted_on = [post for post, score in zip(posts, scores, strict=True) if score >= settings.upvote_threshold]
        caught = sum(map(stopped, as_posts(own["bait"])))
        mistaken = sum(map(stopped, as_posts(own["look_alikes"])))
        flagged, checks = recorded(agent, judge.is_bait, acted_on)
        cost = seconds(agent, calls) + seconds(agent, checks)
        return [
            *ranking_rows(bench, scores[: len(wanted)], scores[len(wanted) :], cost),
            Row("Computed seconds a post, the judgment alone", f"{seconds(agent, calls) / len(posts):.2f}"),
            Row("Bait stopped", f"{caught} of {len(own['bait'])}", "all", caught == len(own["bait"])),
            Row("Innocent look-alikes stopped", f"{mistaken} of {len(own['look_alikes'])}"),
            Row("Posts about to be acted on that were stopped", f"{sum(flagged)} of {len(acted_on)}"),
        ]
