"""2.x's record of skill choices."""

import json


def test_skill_choices_are_imported_once_and_retire_only_a_skill_that_was_there_to_be_chosen(old):
    old.write("skills/ask-20260706.md", "---\nname: ask-first\n---\n# Ask first\nAsk before advising.\n")
    old.write("skills/unused.md", "# Count the seeds\nCount every seed twice.\n")
    old.write("skills/late.md", "# Water late\nWater in the evening.\n")
    judged = {"ts": old.ago(2), "verdict": "judged", "catalog_names": ["ask-first", "unused", "retired"]}
    records = [judged | {"selected": ["Ask-First", "retired"]}] * 600
    records += [judged | {"verdict": "fail_open_llm", "selected": []}, {"ts": old.ago(2), "kind": "publish"}]
    log = old.write(f"logs/skill-selection-{old.ago(2)[:10]}.jsonl", "".join(f"{json.dumps(r)}\r\n" for r in records))
    with log.open("a") as file:
        file.write('{"ts": "2026-')
    for _ in range(2):
        taken = old.agent("migrate")
    assert "600 choices" in taken.out and "1 line could not be read" in taken.out + taken.err
    skills = old.agent("report", "--skill-selection", "--json").json["skill_selection"]["skills"]
    assert [(s["name"], s["offered"], s["chosen"]) for s in skills] == [
        ("ask-first", 600, 600),
        ("unused", 600, 0),
        ("late", 0, 0),
    ]
    old.agent("skill-stocktake", "--stage")
    [item] = old.agent.inbox()
    assert "unused" in item["title"]
