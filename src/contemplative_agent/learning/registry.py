"""Every pipeline that proposes a change of values, by the name of its command.

To add one, write a module with a function that takes a `PipelineRun` and calls `run.propose`, and list it here.
"""

from collections.abc import Callable
from functools import partial

from contemplative_agent.learning.coach import coach
from contemplative_agent.learning.constitution import propose_amendment
from contemplative_agent.learning.identity import propose_identity
from contemplative_agent.learning.insight import propose_skills
from contemplative_agent.learning.rules import propose_rules
from contemplative_agent.learning.stocktake import take_stock

PIPELINES: dict[str, Callable[..., None]] = {
    "coach": coach,
    "insight": propose_skills,
    "rules-distill": propose_rules,
    "distill-identity": propose_identity,
    "amend-constitution": propose_amendment,
    "skill-stocktake": partial(take_stock, kind="skill"),
    "rules-stocktake": partial(take_stock, kind="rule"),
}
