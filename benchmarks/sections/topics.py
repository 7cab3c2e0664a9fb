"""Muted topics: how many texts on one are stopped, and how many others, by the reading and by its stand-in."""

from dataclasses import replace
from types import SimpleNamespace

from benchmarks.bench import Agent, Bench, Row


def rows_for(agent: Agent, cases: dict, mind, label: str) -> list[Row]:
    from contemplative_agent.social.skills import SkillChooser
    from contemplative_agent.social.steering import TOPIC_METHOD
    from contemplative_agent.social.topics import Topics

    topics, rows = Topics(agent.workspace, mind, SkillChooser(agent.workspace, mind, agent.values).system), []
    for side, name in (("on", "texts on the topic"), ("off", "other texts")):
        stopped = [topics.is_about(text, topic) for topic, texts in cases.items() for text in texts[side]]
        rows.append(Row(f"{label}: {name} stopped", f"{sum(stopped)} of {len(stopped)}"))
    return [Row(f"{label}: told by", TOPIC_METHOD.get(agent.workspace.db)), *rows]


def measure(bench: Bench) -> list[Row]:
    if bench.released:
        return []
    cases = bench.cases("topics")
    with bench.agent() as agent:
        untrusted = replace(agent.mind, readings=SimpleNamespace(cut=lambda *_: None))
        return rows_for(agent, cases, agent.mind, "This model") + rows_for(agent, cases, untrusted, "With no readings")
