"""A Moltbook-compatible server on loopback, for rehearsals, the demo, tests and benchmarks."""

from contemplative_agent.sandbox.core import Sandbox
from contemplative_agent.sandbox.faults import FAULTS
from contemplative_agent.sandbox.seeds import SeedPost, load_posts
from contemplative_agent.sandbox.server import serve
from contemplative_agent.sandbox.world import RequestRecord, Submission

Item = Submission  # its released name

__all__ = ["FAULTS", "Item", "RequestRecord", "Sandbox", "SeedPost", "load_posts", "serve"]
