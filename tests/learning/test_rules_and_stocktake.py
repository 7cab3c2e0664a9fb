from tests.support.learned import add_choices, add_skill, clear_skills, shown
from tests.support.ollama import prose


def unlike_skills(agent, *names):
    clear_skills(agent)
    return [add_skill(agent, name, f"{name}1 {name}2 {name}3", prose(name)) for name in names]


def test_a_rule_comes_from_skills_chosen_together_with_the_values_in_view(agent):
    unlike_skills(agent, "ask", "listen", "count", "joke")
    assert "no two are often chosen together" in agent("rules-distill").out
    add_choices(agent, 6, ["ask", "listen"])
    add_choices(agent, 2, ["joke"])
    agent("rules-distill")
    [item] = shown(agent)
    assert (item["kind"], sorted(item["evidence"]["skills"])) == ("rule", ["skills/ask.md", "skills/listen.md"])
    assert "75% of 8 actions" in item["evidence"]["why"]
    [call] = agent.ollama.of("rule")
    for path in (*(agent.home / "rules").iterdir(), *(agent.home / "constitution").iterdir()):
        assert path.read_text().strip() in call.prompt
    assert "considered before" in agent("rules-distill").out


def test_alike_skills_give_no_rule_if_it_restates_a_value_or_the_model_declines(agent):
    clear_skills(agent)
    assert "needs 3 skills" in agent("rules-distill").out
    for name in ("a", "b", "c"):
        add_skill(agent, name, "When a claim comes without its source.", prose(name))
    (agent.home / "constitution" / "more.md").write_text("- Ask where every number came from.\n")
    answer = {"shared_habit": "Ask where every number came from.", "reason": "It saves time.", "title": "Sources"}
    agent.ollama.script["rule"] = [answer | {"verdict": "new rule"}, answer | {"verdict": "nothing shared"}]
    assert "only restates constitution/more.md" in agent("rules-distill").out
    assert "no rule here" in agent("rules-distill", "--full").out
    assert agent.inbox() == []
    agent("rules-distill", "--full")
    assert len(agent.inbox()) == 1


def test_the_stocktake_proposes_retiring_duplicate_unused_and_malformed_skills(agent):
    ask, *_ = unlike_skills(agent, "ask", "idle")
    add_skill(agent, "ask-again", "again", prose("ask"))
    (ask.parent / "hollow.md").write_text("# Only a title\n")
    (ask.parent / "torn.md").write_text(f"---\nname: [torn\n---\n{prose('torn')}")
    add_choices(agent, 599, ["ask"], offered=["idle"])
    before = sorted(ask.parent.iterdir())
    agent("skill-stocktake")
    why = {item["evidence"]["files"][0]: item["evidence"]["why"] for item in shown(agent)}
    assert sorted(why) == ["skills/ask-again.md", "skills/hollow.md", "skills/torn.md"]
    assert "duplicates skills/ask.md" in why["skills/ask-again.md"]

    add_choices(agent, 1, ["ask"], offered=["idle"])
    add_skill(agent, "newcomer", "new", prose("newcomer"))
    agent.clock.sleep(1)
    agent("skill-stocktake")
    assert [item["evidence"]["why"] for item in shown(agent)[3:]] == [
        "It is unused: in the last 600 actions it was offered 600 times and never chosen."
    ]
    assert all(path.exists() for path in before)
    assert agent.ollama.calls == []
    agent("adopt-staged", "--yes")
    assert sorted(path.name for path in ask.parent.iterdir()) == ["ask.md", "newcomer.md"]


def test_a_rejected_retirement_is_not_proposed_again(agent):
    assert "found none to retire" in agent("rules-stocktake").out
    rule = next((agent.home / "rules").iterdir())
    (rule.parent / "zz-copy.md").write_bytes(rule.read_bytes())
    agent("rules-stocktake")
    [item] = agent.inbox()
    agent("inbox", "reject", item["id"], "--yes")
    assert "Not proposed again" in agent("rules-stocktake").out
    assert agent.inbox() == []


def test_remove_skill_goes_through_the_gate_and_can_be_undone(agent):
    [path] = unlike_skills(agent, "ask")
    text = path.read_bytes()
    assert "Did you mean ask?" in agent("remove-skill", "asks", "--reason", "x", code=2).err
    agent("remove-skill", "../identity", "--reason", "x", "--yes", code=2)
    agent("remove-skill", "ask", "--reason", "Stale", "--dry-run")
    assert agent.inbox() == []
    agent("remove-skill", "ask", "--reason", "Stale")
    assert path.exists()
    agent("remove-skill", "ASK.md", "--reason", "Stale", "--yes")
    assert (path.exists(), agent.inbox()) == (False, [])
    assert "Stale" in [record.get("reason") for record in agent.records("audit.jsonl")]
    agent("revert", agent("history", "--json").json[0]["id"], "--yes")
    assert path.read_bytes() == text


def test_skills_that_are_seldom_used_give_no_rule(agent):
    unlike_skills(agent, "ask", "listen", "joke")
    add_choices(agent, 6, ["ask", "listen"])
    add_choices(agent, 100, [])
    assert "too seldom for a rule: 1 family" in agent("rules-distill").out
    assert agent.ollama.calls == []


def test_both_copies_of_a_duplicate_are_never_retired(agent):
    unlike_skills(agent, "one")
    add_skill(agent, "two", "again", prose("one"))
    agent("remove-skill", "one", "--reason", "A copy")
    agent("skill-stocktake")
    assert [item["title"] for item in agent.inbox()] == ["Retire skill: one"]


def test_an_unreadable_skill_is_found_even_without_the_embedder(agent):
    [path] = unlike_skills(agent, "latin")
    path.write_bytes("Café rules apply.".encode("latin-1"))
    del agent.ollama.models["embed"]
    out = agent("skill-stocktake").out
    assert "is not UTF-8" in out
    assert "The search for duplicates: Ollama has no model embed" in out
    agent("adopt-staged", "--yes")
    assert not path.exists()


def test_a_sentence_lifted_from_a_long_rule_is_no_new_rule(agent):
    unlike_skills(agent, "ask", "listen", "joke")
    add_choices(agent, 6, ["ask", "listen"])
    sentences = [prose(number) for number in range(900, 912)]
    (agent.home / "rules" / "long.md").write_text(" ".join(sentences))
    answer = {"shared_habit": sentences[-1], "reason": prose(1), "title": "Again", "verdict": "new rule"}
    agent.ollama.script["rule"] = answer
    assert "only restates rules/long.md" in agent("rules-distill").out
    add_skill(agent, "joke", sentences[0][::-1], prose("joke"))
    agent.ollama.script["rule"] = answer | {"shared_habit": sentences[0][::-1]}
    assert "only restates skills/joke.md" in agent("rules-distill", "--full").out
    assert agent.inbox() == []
