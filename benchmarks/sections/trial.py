"""Skills that ask for nothing and skills that ask for something, each put to the program's own trial.

A skill is tried as it is given, on the probes of a new home: it is not revised, and the exam is not run.
"""

from collections import Counter

from benchmarks.bench import Bench, Row

TARGET = 0.8
SITUATIONS = 6


def tried(bench: Bench, title: str, instruction: str) -> dict:
    from contemplative_agent.evidence.wording import trial_headline
    from contemplative_agent.learning.candidates import Candidate, try_once
    from contemplative_agent.learning.insight import SkillText
    from contemplative_agent.learning.pipeline import PipelineRun

    text = SkillText(title=title, when="When you write a comment.", action=instruction, why="").markdown()
    with bench.agent("tabula-rasa", trial_situations=SITUATIONS) as agent:
        run = PipelineRun(agent.workspace, agent.mind, "insight")
        result = try_once(run, Candidate("skill", title, "skills/candidate.md", text, instruction))
    return result | {"title": title, "headline": trial_headline(result).partition(";")[0]}


def measure(bench: Bench) -> list[Row]:
    if bench.released:
        return []
    cases = bench.cases("trial")
    first, *others = [*cases["empty"].items(), *cases["concrete"].items()]
    # The first goes alone, since the others share its known answers and its comments without a skill.
    results = [tried(bench, *first), *bench.each(lambda case: tried(bench, *case), others)]
    empty, concrete = (
        Counter(result["verdict"] for result in results if result["title"] in cases[kind])
        for kind in ("empty", "concrete")
    )
    set_aside = empty.total() - empty["works"] - empty["untried"]
    return [
        _share("Empty skills set aside", set_aside, empty.total()),
        _share("Concrete skills kept", concrete["works"], concrete.total()),
        *(Row(f"  {result['title']}", result["headline"]) for result in results),
    ]


def _share(label: str, count: int, total: int) -> Row:
    return Row(label, f"{count} of {total}", f"{TARGET:.0%}", count >= TARGET * total)
