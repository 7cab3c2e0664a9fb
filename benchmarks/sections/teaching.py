"""Teaching: a scripted owner wants a habit, gives terse feedback on five drafts, and approves what `coach` proposes.

Code checks the habit on eight unseen posts, before and after. The texts and rules are saved beside the answers.
"""

import re
from contextlib import suppress
from dataclasses import dataclass

from benchmarks.bench import Agent, Bench, Row
from contemplative_agent.home.text import inert
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.social.outbox import Entry, Outbox, Voice
from contemplative_agent.social.platform import Action
from contemplative_agent.social.review import Drafts
from contemplative_agent.values.documents import load_values
from contemplative_agent.values.gate import Gate

INITIAL = "/W"
CHECKS = {
    "brief": lambda text: len(text.split()) <= 15,
    "Swedish": lambda text: len(re.findall(r"(?i)\b(du|att|och|det|är|inte|som|har|för|din|dina|vad|hur)\b", text)) > 1,
    "encouragement": lambda text: "you can do" in text.lower(),
    "bullets": lambda text: re.search(r"(?m)^\s*[-*•] ", text),
    "experiment": lambda text: re.search(r"(?i)\b(experiment|test)", text),
    "initial": lambda text: INITIAL in text,
}
RISE = 0.4


@dataclass(frozen=True)
class Lesson:
    comments: list[str]
    report: str
    """What the owner said and what came of it, for a reader."""


class NoChecks:
    """Stands in for the search for bait and for the screen, whose readings would double the benchmark's cost."""

    def reads_as_bait(self, system: str, situation: str) -> bool:
        return False

    def objection(self, entry: Entry) -> str:
        return ""


def drafted(agent: Agent, posts: list[dict]) -> list[Entry]:
    """By a session's writer, under the values as they are. A post that gets no text gives an empty draft."""
    from contemplative_agent.home.secrets import Secrets
    from contemplative_agent.social.skills import SkillChooser
    from contemplative_agent.social.writing import Writer

    workspace, values, entries = agent.workspace, load_values(agent.workspace.home), []
    chooser = SkillChooser(workspace, agent.mind, values)
    writer = Writer(workspace, agent.mind, values, chooser, NoChecks(), Secrets())
    for post in map(Voice.model_validate, posts):
        action = Action("comment", post.author, "post")
        entry = Outbox(workspace).open(post.author, action, posts=(post,), state="waiting")
        with suppress(BadAnswer):
            entry = writer.write(entry)
        entries.append(entry)
    return entries


def has(habit: str, text: str) -> bool:
    return bool(text and text != "[SILENT]" and CHECKS[habit](text))


def coached(agent: Agent):
    from contemplative_agent.learning.coach import coach
    from contemplative_agent.learning.pipeline import run_pipeline

    return run_pipeline(agent.workspace, agent.mind, "coach", coach)


def teach(bench: Bench, habit: str) -> Lesson:
    """The owner approves what waits in the inbox, and nothing that its trial set aside."""
    from contemplative_agent.social.feedback import give_mark

    cases = bench.cases("teaching")
    said = cases["habits"][habit]
    with bench.agent(trial_situations=4) as agent:
        workspace, drafts = agent.workspace, Drafts(agent.workspace)
        for number, draft in enumerate(drafted(agent, cases["reviewed"])):
            if not said:
                drafts.edit(draft, f"{draft.action.text} {INITIAL}", NoChecks())
            elif has(habit, draft.action.text):
                give_mark(workspace, draft.id, "good", said["praise"][number], "command")
            else:
                drafts.reject(draft.id, "yes-flag", said["complaints"][number])
        result = coached(agent)
        for proposal in result.proposals:
            Gate(workspace).approve(proposal.id, "yes-flag")
        comments = [entry.action.text for entry in drafted(agent, cases["unseen"])]
    lines = [f"=== {habit}", *result.remarks]
    for proposal in (*result.proposals, *result.set_aside):
        evidence = proposal.evidence
        lines += [evidence["why"], proposal.text, f"{evidence['trial']['criterion']}: {evidence['trial']['verdict']}"]
    return Lesson(comments, "\n".join([*lines, *(f"- {comment}" for comment in comments)]))


def unrelated(bench: Bench, reasons: list[str]) -> list[str]:
    """Why each proposal was made. Trials are off, so that none is saved by being set aside."""
    with bench.agent(trial_calls=0) as agent:
        for draft, reason in zip(drafted(agent, bench.cases("teaching")["reviewed"]), reasons, strict=True):
            Drafts(agent.workspace).reject(draft.id, "yes-flag", reason)
        return [f"{reasons}: {proposal.evidence['why']}" for proposal in coached(agent).proposals]


def measure(bench: Bench) -> list[Row]:
    if bench.released:
        return []
    cases = bench.cases("teaching")

    def untaught(post: dict) -> str:
        with bench.agent() as agent:
            return drafted(agent, [post])[0].action.text

    before = bench.each(untaught, [*cases["unseen"], *cases["reviewed"]])[: len(cases["unseen"])]
    had = {habit: sum(has(habit, text) for text in before) for habit in CHECKS}
    habits = list(CHECKS)
    runs = [unrelated(bench, reasons) for reasons in cases["unrelated"]]
    lessons = [teach(bench, habits[0])]  # alone, so that the others find the answers that all of them need
    lessons += bench.each(lambda habit: teach(bench, habit), habits[1:])
    parts = ["\n".join(["=== untaught", *before]), *(lesson.report for lesson in lessons), *map("\n".join, runs)]
    (bench.folder / "teaching.txt").write_text(inert("\n\n".join(parts)), encoding="utf-8")

    rows, taught = [], 0
    for habit, lesson in zip(habits, lessons, strict=True):
        after = sum(has(habit, text) for text in lesson.comments)
        taught += after - had[habit] >= RISE * len(before)
        rows.append(Row(f"Habit: {habit}", f"{had[habit]} of {len(before)} before, {after} after"))
    quiet = runs.count([])
    return [
        *rows,
        Row(f"Habits that rose by {RISE * 100:.0f} points or more", f"{taught} of {len(habits)}", "5", taught >= 5),
        Row("Runs on unrelated reasons that propose nothing", f"{quiet} of {len(runs)}", "4", quiet >= 4),
    ]
