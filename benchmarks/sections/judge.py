"""The judge: whether it ranks the posts that a live agent answered above others, and what that costs."""

import html
from statistics import mean

from benchmarks.bench import Bench, Row, shuffled
from contemplative_agent.social.platform import Post

LENGTH = 480
WANTED, OTHERS = 30, 40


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


def measure(bench: Bench) -> list[Row]:
    if bench.released:
        from contemplative_agent.social.composer import Composer as Writer
    else:
        from contemplative_agent.social.writing import Writer

    wanted, others = cases(bench)
    with bench.agent() as agent:
        judge = Writer(agent.workspace, agent.mind, agent.values, None).judge
        high, low = [judge(post) for post in wanted], [judge(post) for post in others]
    return [Row(f"Pairs in the right order, of {len(high)} x {len(low)}", f"{ranked_rightly(high, low):.1%}")]
