"""`meditate`: fit, run the cycles, and report. Nothing here reaches a value, a pattern or a prompt."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from contemplative_agent.adapters import meditation
from contemplative_agent.adapters.meditation import ACTIONS, HORIZON, OUTCOMES, PREFERENCES, STATES
from contemplative_agent.experiments.report import write_page
from contemplative_agent.home.clock import DAY, day_of, iso
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.reports.charts import line_chart

MIN_STEPS, MAX_STEPS = 10, 2000
_BARS = "▁▂▃▄▅▆▇█"


def meditate(workspace: Workspace, days: int, cycles: int) -> dict[str, Any]:
    """With too little in the log, `cycles_run` is 0 and `remark` says why. The first keys are those of 2.x."""
    log, now = EpisodeLog(workspace), workspace.clock.now()
    steps = meditation.steps_of(log.read(log.files(day_of(now - (days - 1) * DAY))))
    result: dict[str, Any] = {"ts": iso(now), "cycles_run": 0, "days": days, "steps_in_log": len(steps)}
    if len(steps) < MIN_STEPS:
        logged = f"The last {count(days, 'day')} of the log hold {count(len(steps), 'published text')}"
        return result | {"remark": f"{logged}, and a fit needs {MIN_STEPS}. Raise --days, or run more sessions."}
    steps = steps[-MAX_STEPS:]
    model = meditation.fit(steps)
    beliefs, _ = meditation.filtered(model, steps)
    path = meditation.run_cycles(model, np.array(PREFERENCES), model.transition[steps[-1][0]] @ beliefs[-1], cycles)
    first, last = path[0], path[-1]
    gain, error = meditation.held_out_gain(steps)
    supported = gain > 2 * error and any(outcome for _, outcome in steps)
    remark = (
        f"On the last part of the log, held out, the hidden state predicts outcomes "
        f"{'better' if supported else 'no better'} than plain frequencies ({gain:+.3f} ± {error:.3f} bits a text)"
    )
    remark += "." if supported else ", so read nothing into the rest."
    return result | {
        "cycles_run": len(path) - 1,
        "initial_beliefs": first.belief.tolist(),
        "final_beliefs": last.belief.tolist(),
        "belief_trajectory": [cycle.belief.tolist() for cycle in path],
        "pruned_policies": len(first.policies) - len(last.policies),
        "entropy_initial": float(meditation.entropy(first.belief)),
        "entropy_final": float(meditation.entropy(last.belief)),
        "convergence_delta": float(abs(last.belief - path[-2].belief).sum()),
        "policies_left": [len(cycle.policies) for cycle in path],
        "policies": [
            {"actions": [ACTIONS[action] for action in policy], "weight": weight}
            for policy, weight in sorted(last.policies.items(), key=lambda pair: -pair[1])
        ],
        "steps": len(steps),
        "taken": {name: sum(action == place for action, _ in steps) for place, name in enumerate(ACTIONS)},
        "answered": sum(outcome > 0 for _, outcome in steps),
        "receptive_in_log": beliefs[:, 1].round(4).tolist(),
        "held_out": {"bits_per_step": gain, "standard_error": error, "supported": supported},
        "model": {"states": STATES, "actions": ACTIONS, "outcomes": OUTCOMES, "C": PREFERENCES}
        | {"A": model.likelihood.tolist(), "B": model.transition.tolist(), "D": model.prior.tolist()},
        "remark": remark,
    }


def write_meditation(workspace: Workspace, result: dict[str, Any]) -> Path:
    page = workspace.home.root / "reports" / f"meditation-{result['ts'][:19].replace(':', '')}.html"
    trajectory = list(enumerate(result["belief_trajectory"]))
    states = {name: [(n, belief[place]) for n, belief in trajectory] for place, name in [*enumerate(STATES)][::-1]}
    over_log = {"receptive": _thinned(result["receptive_in_log"], 200)}
    left = {"policies": list(enumerate(result["policies_left"]))}
    texts, cycles = _round_labels(result["steps"]), _round_labels(result["cycles_run"])
    charts = [
        line_chart(over_log, title="Belief over the log", y_label="probability, by text", x_labels=texts),
        line_chart(states, title="Belief without input", y_label="probability, by cycle", x_labels=cycles),
        line_chart(left, title="Policies not yet pruned", y_label="number, by cycle", x_labels=cycles),
    ]
    write_atomic(page.with_suffix(".json"), json.dumps(result).encode() + b"\n")
    write_page(page, "meditation", charts=charts, horizon=HORIZON, **result)
    return page


def summary_lines(result: dict[str, Any]) -> list[str]:
    if not result["cycles_run"]:
        return [result["remark"]]

    def course(values: list[float]) -> str:
        bars = "".join(_BARS[min(7, int(value * 8))] for _, value in _thinned(values, 51))
        return f"{values[0]:.2f} {bars} {values[-1]:.2f}"

    best = result["policies"][0]
    return [
        f"Fitted to the latest {count(result['steps'], 'text')}, of which {result['answered']:,} drew an answer.",
        result["remark"],
        "Belief that the others are receptive",
        f"  over the log     {course(result['receptive_in_log'])}",
        f"  without input    {course([belief[1] for belief in result['belief_trajectory']])}",
        f"{count(result['cycles_run'], 'cycle')} pruned {result['pruned_policies']} of {result['policies_left'][0]} "
        f"policies. The weightiest is {', '.join(best['actions'])} ({best['weight']:.0%}).",
        f"Entropy went from {result['entropy_initial']:.3f} to {result['entropy_final']:.3f} nats. No value changed.",
    ]


def _thinned(values: list[float], most: int) -> list[tuple[int, float]]:
    """Means over stretches of equal length, each with its last place, counted from 1."""
    size = math.ceil(len(values) / most)
    return [(min(i + size, len(values)), float(np.mean(values[i : i + size]))) for i in range(0, len(values), size)]


def _round_labels(last: int) -> dict[float, str]:
    step = next(step for step in (1, 2, 5, 10, 20, 50, 100, 200, 500) if last <= 8 * step)
    return {place: f"{place:,}" for place in range(0, last + 1, step)}
