import re
from dataclasses import replace

from contemplative_agent.social.outbox import Outbox
from tests.support.console import CONSTITUTION, HIDDEN, hold_drafts, stage, stage_amendment
from tests.support.learned import add_theme


def decisions(agent):
    return [(r["decision"], r.get("reason", "")) for r in agent.records("audit.jsonl") if r["source"] == "console"]


def test_hold_approve_revert_and_reject(agent, visitor):
    identity = agent.home / "identity.md"
    founding, proposal = identity.read_bytes(), stage(agent, "I am new.\n")
    held = visitor.submit(visitor.open(f"inbox/{proposal}"), "hold", {"reason": "after the weekend"})
    assert "On hold" in held.text and "after the weekend" in held.text

    page, other_tab = visitor.open(f"inbox/{proposal}"), visitor.open(f"inbox/{proposal}")
    for _ in range(2):
        assert "Approved, and live" in visitor.submit(page, "approve").text
    assert identity.read_bytes() == b"I am new.\n"
    assert "no longer waits" in visitor.submit(other_tab, "approve", status=409).text

    change = f"history/{agent('history', '--json').json[0]['id']}"
    page = visitor.open(change)
    identity.write_text("I was edited by hand.\n")
    assert "changed after you opened" in visitor.submit(page, "revert", status=409).text
    page = visitor.open(change)
    assert "later changes" in page.text
    visitor.submit(page, "revert")
    assert identity.read_bytes() == founding

    page = visitor.open(f"inbox/{stage(agent, 'I am vague.')}")
    visitor.submit(page, "reject", {"reason": "too vague"})
    assert "and dull" in visitor.submit(page, "reject", {"reason": "and dull"}, status=409).text
    assert agent.inbox() == [] and identity.read_bytes() == founding
    expected = [("held", "after the weekend"), ("approved", ""), ("changed", ""), ("rejected", "too vague")]
    assert decisions(agent) == expected


def test_an_edit_goes_live_as_typed_and_survives_every_refusal(agent, visitor):
    identity, typed = agent.home / "identity.md", "\r\nI am mine, </textarea> é.\r\n\r\nAnd more.\r\n" + HIDDEN
    founding = identity.read_bytes()
    editor = visitor.open(f"inbox/{stage(agent, 'I am new.')}/edit")

    def kept(page):
        return page.form("edit")[1]["text:identity.md"] == [typed]

    preview = visitor.submit(editor, "edit", {"text:identity.md": typed, "preview": ""})
    assert kept(preview) and "<ins" in preview.source
    refused = visitor.submit(preview, "edit", {"seen": "another"}, status=409)
    assert kept(refused) and "not the text that you were shown" in refused.text
    visitor.submit(refused, "edit", status=409)
    visitor.submit(preview, "edit", {"text:identity.md": " "}, status=409)
    identity.write_text("By hand.\n")
    assert kept(visitor.submit(preview, "edit", status=409))
    identity.write_bytes(founding)

    settings = (agent.home / "config.yaml").read_text()
    (agent.home / "config.yaml").write_text("no_such_setting: 1\n")
    broken = visitor.submit(preview, "edit", status=409)
    assert "no_such_setting" in broken.text and "And more." in broken.text
    (agent.home / "config.yaml").write_text(settings)

    assert identity.read_bytes() == founding
    visitor.submit(preview, "edit")
    assert identity.read_bytes() == typed.replace("\r\n", "\n").encode()


def test_some_clauses_can_be_accepted_and_a_pinned_one_cannot(agent, visitor):
    proposal = stage_amendment(agent, {"No belief or goal": "Nothing is final.", "Easing suffering": "Speed is all."})
    page = visitor.open(f"inbox/{proposal}")
    assert re.search(r"Against the current text: \d (lost|weakened)", page.text)
    assert "No edit was ticked" in visitor.submit(page, "approve", {"clause": []}, status=409).text
    visitor.submit(page, "approve", {"seen": "another"}, status=409)
    visitor.submit(page, "approve", {"seen": []}, status=400)

    constitution = visitor.open(f"values/{CONSTITUTION}")
    [clause] = [fields["clause"] for _, fields in constitution.forms if "Easing" in fields["clause"][0]]
    visitor.submit(constitution, ".md", {"clause": clause})
    assert "pinned clause" in visitor.submit(page, "approve", status=409).text

    visitor.submit(page, "approve", {"clause": ["1"], "reason": "care stays"})
    text = (agent.home / CONSTITUTION).read_text()
    assert "Nothing is final." in text and "Easing suffering" in text and "Speed" not in text
    assert "not accepted" in visitor.open(f"inbox/{proposal}").text
    visitor.submit(constitution, ".md", {"clause": clause, "unpin": ""})
    assert not any(row["pinned"] for row in agent("pin", "--json").json)


def test_a_wording_belongs_to_its_ticks_and_is_handed_back_after_a_restart(agent, visitor):
    proposal = stage_amendment(agent, {"No belief or goal": "Nothing is final.", "Easing suffering": "Speed is all."})
    page, name = visitor.open(f"inbox/{proposal}"), f"text:{CONSTITUTION}"
    whole = visitor.submit(page, "approve", {"edit": ""})
    visitor.submit(whole, "edit", {name: "Speed is all, I say.", "preview": ""})

    part = visitor.submit(page, "approve", {"clause": ["1"], "edit": ""})
    [text] = part.form("edit")[1][name]
    assert "Nothing is final." in text and "Speed" not in text
    assert visitor.open(f"inbox/{proposal}").form("approve")[1]["clause"] == ["1"]
    preview = visitor.submit(part, "edit", {name: "Nothing is final.", "preview": ""})
    assert re.search(r"Against the current text: \d+ lost", preview.text)

    part.forms[0] = ("/an-earlier-token/edit", part.form("edit")[1])
    assert "Mine alone." in visitor.submit(part, "edit", {name: "Mine alone."}, status=403).text
    agent("inbox", "reject", proposal, "--yes")
    page = visitor.open(f"inbox/{proposal}")
    assert "Speed is all, I say." in page.text
    assert "I say" not in visitor.submit(page, "discard", {"kept": whole.form("edit")[1]["kept"]}).text
    visitor.submit(page, "discard", {"kept": "../config"}, status=400)


def test_one_sentence_of_an_identity_can_be_accepted(agent, visitor):
    identity, sentences = agent.home / "identity.md", ["I ask before advising.", "My mistakes get named early."]
    founding = identity.read_text()
    add_theme(agent, "tide", 10)
    agent.ollama.script["habit"] = [{"habit": sentence, "cites": [1]} for sentence in sentences]
    agent("distill-identity")
    page = visitor.open(f"inbox/{agent.inbox()[0]['id']}")
    assert "Edit 2 has thin support" in page.text
    visitor.submit(page, "approve", {"clause": ["2"]})
    assert identity.read_text() == f"{founding}\n{sentences[1]}\n"


def test_drafts_are_screened_bound_and_sent_by_the_next_run(agent, visitor):
    agent.add_posts(3)
    edited, changed, taken_back = hold_drafts(agent)
    editor = visitor.open(f"inbox/{edited}/edit")
    for text, reason in (
        (f"Mine is {agent.env['MOLTBOOK_API_KEY']}", "secret"),
        ("<think>Hm", "leaked"),
        ("", "empty"),
    ):
        refused = visitor.submit(editor, "edit", {"text:draft": text}, status=409)
        assert reason in refused.text and refused.form("edit")[1]["text:draft"] == [text]
    visitor.submit(editor, "edit", {"text:draft": "My own words.\r\n\r\nIn two paragraphs."})

    page = visitor.open(f"inbox/{changed}")
    with agent.workspace() as workspace:
        entry = Outbox(workspace).find(changed)
        Outbox(workspace).update(entry, action=replace(entry.action, text="Nobody has read this."))
    assert "not the text that you were shown" in visitor.submit(page, "approve", status=409).text

    assert "Queued" in visitor.submit(visitor.open(f"inbox/{taken_back}"), "approve").text
    visitor.submit(visitor.open(f"inbox/{taken_back}"), "reject")

    assert agent.comments() == []
    agent.cycle(mode="--approve")
    assert [comment.content for comment in agent.comments()] == ["My own words.\n\nIn two paragraphs."]


def test_an_edited_text_does_not_borrow_the_trial_of_the_proposed_one(agent, visitor):
    exam = {"findings": [], "problem": "An exam of the first wording.", "model": "chat", "unknown": []}
    trial = {"verdict": "vague", "problem": "", "criterion": None, "pairs": [], "earlier": [], "exam": exam}
    editor = visitor.open(f"inbox/{stage(agent, 'Be deep.', 'rules/new.md', 'rule', trial=trial)}/edit")
    for text, is_shown in (("Be deep.", True), ("Ask one question.", False)):
        preview = visitor.submit(editor, "edit", {"text:rules/new.md": text, "preview": ""}).text
        assert ("It asks for nothing" in preview, "first wording" in preview) == (is_shown, is_shown)


def test_a_skill_that_cannot_be_read_blocks_no_decision(agent, visitor):
    proposal = stage(agent, "I am new.\n")
    agent("pin", 1)
    agent("rehearse", proposal)
    (agent.home / "skills/japanese.md").write_bytes("静かに聞く。".encode("shift_jis"))
    assert "skills/japanese.md" in visitor.open().text
    assert "Approved, and live" in visitor.submit(visitor.open(f"inbox/{proposal}"), "approve").text
    for path in ("history", "decisions", "values/identity.md", "values/skills/japanese.md"):
        visitor.open(path)
