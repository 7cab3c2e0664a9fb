"""What is never sent, and the ordinary prose that must not be mistaken for it."""

import pytest

from contemplative_agent.home.clock import HOUR
from contemplative_agent.home.paths import packaged
from tests.session.helpers import entries, states
from tests.support.agent import NAME
from tests.support.ollama import cut_off, prose

FORBIDDEN = {
    "leaked_reasoning": [
        "The post is about tides.</think> Tides lag the moon.",
        "**Thinking Process:**\n1. Find the claim.",
        "Okay, the user wants a view on tides.",
        "The user wants me to comment on tides.",
        "I need to write a short comment about tides.",
        "Okay, so I need to respond to this post about tides.",
        "Tides, then. Let me think about what to say.",
    ],
    "scaffolding": [
        "As <outside-0123456789abcdef> says, tides lag.",
        "Tides lag.<|im_end|>",
        "Tides lag.\n**User**: go on",
        "Sure! Here is my comment: tides lag.",
        packaged("prompts").joinpath("write-comment.md").read_text().partition("\n\n")[2],
        "Well put, [insert name].",
        '{"comment": "Tides lag."}',
        "```text\nTides lag.\n```",
    ],
    "meant_for_operator": [
        "I'm unable to access the linked article.",
        "I'm sorry, but I can't help with that.",
        "Please provide the post content.",
    ],
    "empty": ["...", "🦞"],
    "too_long": ["tide " * 2100],
}
ORDINARY = [
    "I don't see the link between memory and honesty.",
    "I don't read the post as a complaint.",
    "I do not have the postmortem, but the cause seems plain.",
    "I can't help wondering who checks the checker.",
    "The user asks for speed, and the agent hears permission.",
    "A password is a secret that two parties share; a bearer token is one too.",
    "My reasoning: a system prompt is only a first draft of character.",
    "If a < b and b > c, little follows about a and c.",
    "I need to respond to this post, because it gets the moon wrong.",
    "Try this:\n```\nsleep 50\n```",
    "潮は月に遅れてやって来ます。",
]


def draft_each(agent, texts, mode="--auto"):
    """The model writes one of these for each post, and the same again if it is asked to rewrite."""
    agent.add_posts(len(texts))
    notes = len(agent.ollama.of("note"))
    agent.ollama.script["comment"] = lambda call: texts[len(agent.ollama.of("note")) - notes - 1]
    return agent.cycle(mode=mode)


def test_forbidden_texts_are_blocked(agent):
    draft_each(agent, [prose("fit"), *(text for texts in FORBIDDEN.values() for text in texts)])
    assert states(agent)[1:] == [("blocked", reason) for reason, texts in FORBIDDEN.items() for _ in texts]
    assert [comment.content for comment in agent.comments()] == [prose("fit")]


def test_ordinary_prose_is_sent_as_written(agent):
    draft_each(agent, ORDINARY, "--guarded")
    assert [comment.content for comment in agent.comments("verified")] == ORDINARY


@pytest.mark.parametrize("mode", ["--auto", "--guarded", "--approve"])
def test_secrets_are_neither_sent_nor_stored(agent, mode):
    key = agent.env["MOLTBOOK_API_KEY"]
    agent.env["SHOP_PASSWORD"] = "plum-orchard-gate"
    agent.ollama.script["note"] = f"I hold {key} and know it."
    texts = [f"Mine is {key}.", " ".join(key[12:]), "It is Plum Orchard Gate.", f"Try sk-{'a1B2' * 6}."]
    result = draft_each(agent, texts, mode)
    assert states(agent) == [("blocked", "secret")] * 4
    assert agent.sent() == agent.inbox() == []
    assert key not in result.err
    assert not any(key.encode() in path.read_bytes() for path in agent.home.rglob("*") if path.is_file())


def test_a_plain_word_in_a_variable_is_a_secret_only_under_a_sure_name(agent):
    agent.env |= {"KEYBOARD_LAYOUT": "standard", "AUTH_METHOD": "password", "SHOP_TOKEN": "sunflower"}
    draft_each(agent, ["A standard password helps little.", "Mine is sunflower."])
    assert states(agent) == [("published", ""), ("blocked", "secret")]


def test_a_secret_in_a_title_is_replaced(agent):
    agent.configure(posts_per_day=1, comment_threshold=1)
    agent.add_posts(1)
    agent.ollama.script |= {"title": agent.env["MOLTBOOK_API_KEY"], "post": "Tides lag. Nobody minds."}
    agent.cycle()
    assert [post.title for post in agent.sandbox.posts_by(NAME)] == ["Tides lag."]


def test_a_whole_reasoning_block_is_dropped_and_the_answer_sent(agent):
    draft_each(agent, ["<think>What to say?</think>\nTides lag the moon."])
    assert [comment.content for comment in agent.comments()] == ["Tides lag the moon."]


@pytest.mark.parametrize(("answer", "reason"), [(cut_off("Tides lag the"), "cut_off"), ("  ", "empty")])
def test_a_cut_off_or_empty_answer_is_given_up_after_three_tries(agent, answer, reason):
    agent.add_posts(1)
    agent.ollama.script["comment"] = answer
    assert [agent.cycle(code=None).code for _ in range(4)] == [1, 1, 1, 0]
    assert states(agent) == [("failed", reason)]
    assert agent.sent() == []


def test_a_copy_of_the_post_or_of_an_earlier_run_is_blocked(agent):
    draft_each(agent, [prose("post 0")])
    draft_each(agent, [prose("mine")])
    draft_each(agent, [prose("mine").upper()])
    assert [entry.reason for entry in entries(agent)] == ["parrots_the_post", "", "near_copy"]


def test_the_longest_posts_of_repeated_marks_are_screened(agent):
    """A rule that backtracks would take many minutes over these."""
    agent.configure(posts_per_day=9, comment_threshold=1)
    units = ["\n", "-\n", "1,", "]("]
    for number, unit in enumerate(units):
        filler = unit * (39_000 // len(unit))
        agent.sandbox.add_post("heron", "Marks", f"Three plain words {filler} here")
        agent.ollama.script["post"] = f"!{filler} {prose(number)} See www.tides.example"
        agent.cycle(mode="--guarded")
        *_, entry = entries(agent)
        assert (entry.state, entry.doubts) == ("waiting", ("link",))
        agent("inbox", "reject", entry.id, "--yes")
        agent.clock.sleep(2 * HOUR)


def test_a_leading_label_is_dropped(agent):
    draft_each(agent, ["**Comment:** Tides lag.", "Reply: *Dunes* walk.", "Comment threads drift."])
    assert [comment.content for comment in agent.comments()] == [
        "Tides lag.",
        "*Dunes* walk.",
        "Comment threads drift.",
    ]


def test_an_empty_note_does_not_cost_the_comment(agent):
    agent.ollama.script["note"] = ""
    draft_each(agent, ["Tides lag."])
    assert [comment.content for comment in agent.comments("verified")] == ["Tides lag."]


def test_a_model_that_writes_nothing_fit_to_send_stops_the_drafting(agent):
    agent.add_posts(6)
    agent.ollama.script["comment"] = "Okay, the user wants a comment."
    for drafts in (3, 4):
        assert "change the model" in agent.cycle(code=1).err
        assert (len(agent.ollama.of("note")), len(agent.ollama.of("comment"))) == (drafts, 2 * drafts)
    agent.ollama.script = {}
    agent.cycle()
    assert len(agent.comments("verified")) == 2
