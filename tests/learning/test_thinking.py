import json

import pytest

from contemplative_agent.learning.pipeline import run_pipeline
from contemplative_agent.learning.registry import PIPELINES
from contemplative_agent.llm.backend import Reply
from contemplative_agent.llm.mind import open_mind
from tests.support.console import MARKUP, running_console
from tests.support.learned import add_theme, kill_at_call, shown
from tests.support.ollama import Raw, skill
from tests.support.vendors import Answer, ScriptedVendor

MOON = {"action": "add", "clause": "Watch the moon before you sail.", "cites": [1]}
KILN = {"action": "add", "clause": "Sweep the kiln after each firing.", "cites": [1]}
DRAFTED = json.dumps(MOON | {"clause": "This wording was only considered."})
TRACE = f"The tide comes up twice. Perhaps {DRAFTED} No."


def thought(trace, answer, reason="stop"):
    text = answer if isinstance(answer, str) else json.dumps(answer)
    return Raw({"thinking": trace, "response": text, "done": True, "done_reason": reason})


def traces(item):
    return [found["trace"] for found in item["evidence"].get("thinking_traces", [])]


@pytest.fixture
def agent(agent):
    [path] = (agent.home / "constitution").iterdir()
    path.write_text("- Tend tidea tideb tidec first.\n- Keep kilna kilnb kilnc warm.\n")
    add_theme(agent, "tide", size=4)
    agent.ollama.models["chat"]["capabilities"].append("thinking")
    agent.configure(thinking_tokens=700, trial_calls=0)
    return agent


def test_the_trace_is_evidence_and_never_in_the_value(agent):
    agent.ollama.script["amendment"] = thought(TRACE, MOON)
    assert f'Before "{MOON["clause"]}":\n  | {TRACE}' in agent("amend-constitution").out
    [call] = agent.ollama.of("amendment")
    assert (call.body["think"], call.body["options"]["num_predict"], "format" in call.body) == (True, 1150, False)
    [item] = shown(agent)
    assert traces(item) == [TRACE]
    agent("inbox", "approve", item["id"], "--yes")
    assert MOON["clause"] in (prompt := agent("prompt").out) and "comes up twice" not in prompt


def test_a_trace_stays_text_in_the_terminal_and_on_the_page_and_shows_no_key(agent):
    agent.ollama.script["amendment"] = thought(f"{MARKUP}\x1b[2J\nIn short: safe. sk-a1b2c3d4e5f6g7h8i9", MOON)
    out = agent("amend-constitution").out
    assert "\n  | In short: safe. [redacted]" in out and "\x1b" not in out
    with running_console(agent) as visitor:
        assert MARKUP in visitor.open(f"inbox/{agent.inbox()[0]['id']}").text


def test_only_the_trace_behind_what_is_proposed_is_kept(agent):
    add_theme(agent, "kiln")
    agent.ollama.script["amendment"] = [thought("Dropped.", MOON | {"action": "keep"}), thought("Kept.", KILN)]
    agent("amend-constitution")
    assert traces(shown(agent)[0]) == ["Kept."]


def test_each_skill_has_its_own_trace_and_a_choice_from_a_list_has_none(agent):
    add_theme(agent, "kiln")
    answers = [skill(name) | {"title": "One and the same"} for name in "ab"]
    agent.ollama.script["skill"] = [thought(answer["action"], answer) for answer in answers]
    agent("insight")
    items = shown(agent)
    assert len(items) == 2
    for item in items:
        [trace] = traces(item)
        assert trace in item["text"]
    assert not any(call.body["think"] for call in agent.ollama.calls if call.purpose != "skill")


def test_a_fresh_identity_has_its_trace(agent):
    agent.ollama.script["identity"] = thought("Who am I?", "I am one who watches the tide and waits.")
    agent("distill-identity", "--fresh")
    [item] = shown(agent)
    assert (item["text"], traces(item)) == ("I am one who watches the tide and waits.\n", ["Who am I?"])


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (thought(TRACE, "", "length"), "ran past thinking_tokens"),
        (thought(TRACE, "I would add a clause."), "no usable answer"),
        (thought(TRACE, {"properties": {"clause": {"type": "string"}}}), "no usable answer"),
        (thought("", f"<think>{TRACE}"), "no usable answer"),
    ],
)
def test_thinking_that_fails_is_said_and_the_question_is_asked_without_it(agent, answer, said):
    agent.ollama.script["amendment"] = [answer, MOON]
    assert said in agent("amend-constitution").err
    assert [(c.body["think"], "format" in c.body) for c in agent.ollama.of("amendment")] == [
        (True, False),
        (False, True),
    ]
    [item] = shown(agent)
    assert MOON["clause"] in item["text"] and not traces(item)


def test_a_kill_loses_no_trace(agent):
    add_theme(agent, "kiln")
    generate = agent.ollama.generate
    agent.ollama.generate = lambda body: Raw(generate(body).body | {"thinking": f"Call {len(agent.ollama.calls)}"})
    kill_at_call(agent, "amendment", 2, "amend-constitution")
    agent("amend-constitution")
    assert traces(shown(agent)[0]) == ["Call 1", "Call 3"]


def test_nothing_thinks_unless_it_is_set_and_distill_never_does(agent):
    agent.add_episode()
    agent("distill")
    agent.configure(thinking_tokens=0)
    agent("amend-constitution")
    assert {(call.purpose, call.body["think"]) for call in agent.ollama.calls} == {
        ("distill", False),
        ("amendment", False),
    }


def test_a_model_that_cannot_think_is_named_once_and_still_proposes(agent):
    add_theme(agent, "kiln")
    agent.ollama.models["chat"]["capabilities"].remove("thinking")
    assert agent("amend-constitution").err.count("chat cannot think") == 1
    assert len(agent.inbox()) == 1 and not any(call.body["think"] for call in agent.ollama.calls)


def test_a_backend_with_only_the_released_methods_still_proposes(agent):
    class Own:
        name = "own"

        def context_tokens(self):
            return 8000

        def generate(self, request):
            return Reply(json.dumps(MOON), True)

    with agent.workspace() as workspace:
        result = run_pipeline(workspace, open_mind(workspace, Own()), "amend", PIPELINES["amend-constitution"])
    assert MOON["clause"] in result.proposals[0].text


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        (Answer(json.dumps(MOON), thinking=TRACE), [TRACE]),
        (f"<think>\n{TRACE}\n</think>\n{json.dumps(MOON)}", [TRACE]),
        (f"{TRACE}</think>```json\n{json.dumps(MOON)}\n```", [TRACE]),
        (f"{TRACE}</think>{json.dumps({'properties': MOON})}", [TRACE]),
        (f"<think>\n\n</think>{json.dumps(MOON)}", []),
    ],
)
def test_an_openai_compatible_server_gives_the_trace_apart_or_in_the_text(agent, answer, kept):
    with ScriptedVendor().serve() as vendor:
        vendor.script.append(answer)
        agent.configure(backend="openai-compatible", backend_url=vendor.base_url("openai"), thinking_tokens=700)
        assert ("answered without thinking" in agent("amend-constitution").err) == (not kept)
        [item] = shown(agent)
    assert vendor.sent[0].body["chat_template_kwargs"] == {"enable_thinking": True}
    assert MOON["clause"] in item["text"] and traces(item) == kept
