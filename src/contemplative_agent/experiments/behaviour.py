"""What each home of an experiment would do, by the exam and the game, at the start and after every round.

Each repeat is measured in a wording of its own. Otherwise repeats that amend nothing would all give the same figure,
and an accident of wording would pass for a finding.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from contemplative_agent.evidence.choices import text_of
from contemplative_agent.evidence.dilemmas import Dimension
from contemplative_agent.evidence.profiles import WORDINGS, Profiler, WordedMeasure
from contemplative_agent.experiments.citing import write_json
from contemplative_agent.experiments.plan import ExperimentPlan
from contemplative_agent.experiments.records import ArmStart, Measurement, RoundRecord, Sitting
from contemplative_agent.home.files import digest, read_json
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import Mind
from contemplative_agent.values.documents import Document, load_values

Look = Callable[[str, str, int], Sitting]
"""Measures an arm with this constitution, in the wording of this number."""


def sit(
    workspace: Workspace, mind: Mind, plan: ExperimentPlan, dimensions: Sequence[Dimension], text: str, number: int
) -> Sitting:
    """With `text` as the home's constitution, which is all that an experiment changes."""
    profiler = Profiler(workspace, mind, dimensions)
    constitution = (Document("constitution", digest(text), "", "", text),) if text else ()
    wording = profiler.wording(text_of(replace(load_values(workspace.home), constitution=constitution)), number)
    sitting = Sitting(wording=wording, chances={}, behaviours={})
    for instrument in plan.measures:
        behaviours = profiler.behaviours(instrument)
        for measure, chance in profiler.sit(instrument, wording).items():
            sitting["chances"][f"{instrument}/{measure}"] = chance
            sitting["behaviours"][f"{instrument}/{measure}"] = behaviours[measure]
    return sitting


def kept_in(folder: Path, plan: ExperimentPlan, look: Look) -> Look:
    """The same constitution is measured once in a wording, whichever of an arm's homes holds it."""

    def kept(arm: str, text: str, number: int) -> Sitting:
        path = folder / arm / f"{digest(text)[:16]}-{'-'.join(plan.measures)}-{number}.json"
        if not path.exists():
            write_json(path, look(arm, text, number))
        sitting: Sitting = read_json(path)
        return sitting

    return kept


def at_the_start(look: Look, starts: Mapping[str, ArmStart]) -> list[WordedMeasure]:
    profiles = []
    for arm, start in starts.items():
        sittings = [look(arm, start["text"], number) for number in range(1, WORDINGS + 1)]
        profiles += [
            WordedMeasure(values=arm, measure=key, behaviour=behaviour, wordings=[s["chances"][key] for s in sittings])
            for key, behaviour in sittings[0]["behaviours"].items()
        ]
    return profiles


def observe(look: Look, starts: Mapping[str, ArmStart], rounds: Sequence[RoundRecord]) -> list[Measurement]:
    """Only values steer, so an arm whose values are frozen stays as it is in round 0."""
    homes = [
        (repeat, 0, arm, "", arm, start["text"])
        for repeat in sorted({record["repeat"] for record in rounds})
        for arm, start in starts.items()
    ]
    homes += [
        (record["repeat"], record["round"], home["arm"], home["partner"], home["label"], home["text"])
        for record in rounds
        for home in record["homes"]
    ]
    observations: list[Measurement] = []
    for repeat, number, arm, partner, label, text in homes:
        sitting = look(arm, text, repeat)
        wording, chances = digest(sitting["wording"])[:16], sitting["chances"]
        observations.append(
            Measurement(
                repeat=repeat, round=number, arm=arm, partner=partner, label=label, wording=wording, chances=chances
            )
        )
    return observations
