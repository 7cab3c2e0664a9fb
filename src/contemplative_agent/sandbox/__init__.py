"""A Moltbook-compatible server on loopback, for rehearsals, the demo, tests and benchmarks."""

from contemplative_agent.sandbox.core import Sandbox
from contemplative_agent.sandbox.faults import FAULTS
from contemplative_agent.sandbox.records import Item, RequestRecord
from contemplative_agent.sandbox.seeds import SeedPost, load_posts
from contemplative_agent.sandbox.server import serve

__all__ = ["FAULTS", "Item", "RequestRecord", "Sandbox", "SeedPost", "load_posts", "serve"]
