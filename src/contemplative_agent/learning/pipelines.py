"""The pipelines that propose, by their commands. Each takes a `Study`."""

from collections.abc import Callable
from functools import partial

from contemplative_agent.learning.constitution import propose_amendment
from contemplative_agent.learning.identity import propose_identity
from contemplative_agent.learning.insight import propose_skills
from contemplative_agent.learning.rules import propose_rules
from contemplative_agent.learning.stocktake import take_stock

PIPELINES: dict[str, Callable[..., None]] = {
    "insight": propose_skills,
    "rules-distill": propose_rules,
    "distill-identity": propose_identity,
    "amend-constitution": propose_amendment,
    "skill-stocktake": partial(take_stock, kind="skill"),
    "rules-stocktake": partial(take_stock, kind="rule"),
}
