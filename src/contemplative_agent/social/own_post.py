"""The last step of a cycle: an own post, seeded by a few other voices in their own words."""

from random import Random

from contemplative_agent.home.clock import DAY
from contemplative_agent.social.desk import Desk
from contemplative_agent.social.doubts import gives_orders
from contemplative_agent.social.feed import fetch
from contemplative_agent.social.outbox import Voice
from contemplative_agent.social.platform import Action, Post

_SEEDS = 3


def write_own_post(desk: Desk, rng: Random) -> None:
    if reason := desk.no_room("post"):
        desk.tally.skip("own_post", reason)
        return
    db, settings = desk.workspace.db, desk.workspace.settings
    query = "SELECT id FROM posts WHERE seen_at > ? AND score >= ? AND NOT seeded GROUP BY author"
    candidates = db.column(query, desk.workspace.clock.now() - DAY, settings.seed_threshold)
    seeds: list[Post] = []
    for post_id in rng.sample(candidates, min(len(candidates), 2 * _SEEDS)):
        if len(seeds) < _SEEDS and (post := fetch(desk, post_id, "own_post")):
            db.run("UPDATE posts SET seeded = 1 WHERE id = ?", post_id)
            if gives_orders(post.text):
                desk.tally.skip("own_post", "seed_gives_orders", post_id)
            else:
                seeds.append(post)
    if not seeds:
        desk.tally.skip("own_post", "no_seed")
        return
    community = seeds[0].community if seeds[0].community in settings.submolts else settings.default_submolt
    voices = tuple(Voice(author=post.author, text=post.text) for post in seeds)
    desk.begin(f"post:{seeds[0].id}", Action("post", community=community), posts=voices)
