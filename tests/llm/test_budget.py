"""The context budget, and the order in which a prompt gives things up."""

import pytest

from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import MIN_ANSWER_TOKENS, Prompt, estimate_tokens, fit
from tests.support.agent import NAME
from tests.support.ollama import prose


def filler(seed, characters):
    return " ".join(prose(f"{seed} {n}") for n in range(characters // 70))[:characters]


def test_the_estimate_exceeds_measured_token_counts():
    """SmolLM2's tokenizer gives 4.8 characters a token for English and 0.56 for Japanese."""
    assert estimate_tokens("a" * 480) > 100
    assert estimate_tokens("記" * 56) > 100


def test_the_fullest_form_that_fits_is_taken_and_the_answer_shrinks_last():
    full, lean = forms = [Prompt("s", "x" * 3000), Prompt("s", "x" * 300, "text")]
    assert fit(forms, 500, full.tokens + 500) == (full, 500)
    assert fit(forms, 500, full.tokens + 499) == (lean, 500)
    assert fit(forms, 500, lean.tokens + MIN_ANSWER_TOKENS) == (lean, MIN_ANSWER_TOKENS)
    with pytest.raises(BadAnswer, match="Raise context_tokens"):
        fit(forms, 500, lean.tokens + MIN_ANSWER_TOKENS - 1)


def test_a_reply_sheds_the_thread_then_skills_then_text_and_never_the_values(agent):
    for path in [*agent.home.glob("*/*.md")]:
        if path.parent.name in ("constitution", "rules", "skills"):
            path.unlink()
    (agent.home / "identity.md").write_text("I keep tide tables.")
    for name in "ab":
        (agent.home / f"skills/{name}.md").write_text(f"Skill-{name} {filler(name, 2400)}")

    seen = []
    for window in (6400, 4900, 4100, 3300, 2500):
        agent.configure(context_tokens=window, answer_tokens=200)
        post = agent.sandbox.add_post(NAME, f"Tides {window}", prose(window))
        earlier = None
        for author in ("heron", "egret", NAME):
            earlier = agent.sandbox.add_comment(post, author, f"Earlier {filler(author, 1400)}", parent_id=earlier)
        agent.sandbox.add_comment(post, f"asker{window}", f"{filler(window, 7000)} The-end", parent_id=earlier)
        agent.ollama.calls.clear()
        agent.cycle()

        [call] = [call for call in agent.ollama.of("reply") if prose(f"{window} 0") in call.prompt]
        assert "I keep tide tables." in call.system
        assert Prompt(call.system, call.prompt).tokens + call.body["options"]["num_predict"] <= window
        seen.append([mark for mark in ("Earlier", "Skill-b", "Skill-a", "The-end") if mark in call.text])

    order = ["Earlier", "Skill-b", "Skill-a", "The-end"]
    assert seen == [order[shed:] for shed in range(5)]
    assert "cut short" in call.prompt
    logged = {record.get("shed") for record in agent.records("calls-*.jsonl")}
    assert logged >= {"thread", "skills_to_1", "skills_to_0", "text_to_4000"}


def test_values_that_cannot_fit_stop_the_session_before_any_call(agent):
    (agent.home / "identity.md").write_text("記" * 9000)
    agent.add_posts(1)
    assert "shorten the values" in agent.cycle(code=1).err
    assert not agent.ollama.calls
    assert not agent.sandbox.requests
