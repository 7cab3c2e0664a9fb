"""Generation: what is sent, which answers are accepted, and the breaker."""

import pytest
from pydantic import BaseModel, Field

from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelError
from contemplative_agent.llm.breaker import FAILURES, PAUSE_SECONDS
from contemplative_agent.llm.budget import Prompt
from tests.support.ollama import DOWN, Raw, cut_off

ASK = [Prompt("system", "question")]


class Score(BaseModel):
    score: int = Field(ge=0, le=10)


def outcome(mind):
    """The model's text, or the reason why there is none."""
    try:
        return mind.model.text("probe", ASK, max_tokens=50, temperature=0)
    except ModelError as error:
        return error.reason


def test_every_call_of_a_session_forbids_truncation_and_keeps_the_models_own_window(agent):
    agent.ollama.models["chat"]["model_info"] = {"general.architecture": "tiny", "tiny.context_length": 8192}
    agent.add_posts(1)
    agent.cycle()

    assert [call.purpose for call in agent.ollama.calls] == ["judgment", "note", "comment"]
    for body in (call.body for call in agent.ollama.calls):
        assert [body[name] for name in ("stream", "think", "truncate", "shift")] == [False] * 4
        assert body["options"]["num_ctx"] == 8192
        assert body["options"]["num_predict"] > 0
        assert body["options"]["repeat_penalty"] == 1
        assert "tools" not in body
    assert ["format" in call.body for call in agent.ollama.calls] == [True, False, False]


def test_only_a_finished_answer_is_accepted(agent, mind):
    finished = {"response": "Yes.", "done": True, "done_reason": "stop"}
    cases = [
        ("<think>Hmm.\nWell.</think>\n Yes.\x1b", "Yes."),
        (cut_off("Yes, and"), "cut_off"),
        (Raw({"response": "ha ha ha"}), "cut_off"),
        (" \n", "empty"),
        ("<think>Only this.</think>", "empty"),
        (Raw(finished | {"response": {"text": "Yes."}}), "empty"),
        (Raw({"error": "the input length exceeds the context length"}, 400), "over_budget"),
        (Raw(finished | {"prompt_eval_count": 16384}), "over_budget"),
        (Raw(finished | {"error": "the runner died"}), "model_unavailable"),
        (Raw({"error": "server busy"}, 503), "model_unavailable"),
        (Raw(["not", "Ollama"]), "model_unavailable"),
    ]
    agent.ollama.script["other"] = [answer for answer, _ in cases]
    assert [outcome(mind) for _ in cases] == [expected for _, expected in cases]


def test_odd_details_of_a_model_are_ignored(agent, mind):
    agent.ollama.models["chat"] = {"capabilities": 7, "model_info": "none"}
    assert mind.model.backend.context_tokens() == 16384


def test_json_in_a_fence_or_after_reasoning_needs_no_retry(agent, mind):
    agent.ollama.script["other"] = ['```json\n{"score": 1}\n```', '<think>Two.</think>{"score": 2}']
    assert [mind.model.structured("probe", ASK, Score, max_tokens=20).score for _ in range(2)] == [1, 2]
    assert [call.body["format"] for call in agent.ollama.calls] == [Score.model_json_schema()] * 2


def test_an_invalid_answer_is_retried_once_and_warmer(agent, mind):
    for bad in ("Nine.", {"score": 11}, {"rating": 9}, cut_off('{"score": 1}'), "[" * 5000):
        agent.ollama.calls.clear()
        agent.ollama.script["other"] = [bad, {"score": 7}, bad, bad, {"score": 7}]
        assert mind.model.structured("probe", ASK, Score, max_tokens=20).score == 7
        with pytest.raises(BadAnswer, match="two tries"):
            mind.model.structured("probe", ASK, Score, max_tokens=20)
        assert [call.body["options"]["temperature"] for call in agent.ollama.calls] == [0, 0.5, 0, 0.5]


def test_the_breaker_opens_pauses_and_lets_one_call_try_again(agent, mind):
    agent.ollama.script["other"] = [DOWN] * (FAILURES + 1) + ["Back.", DOWN, "Still here."]
    assert [outcome(mind) for _ in range(FAILURES + 1)] == ["model_unavailable"] * FAILURES + ["breaker_open"]
    agent.clock.sleep(PAUSE_SECONDS + 1)
    assert [outcome(mind) for _ in range(2)] == ["model_unavailable", "breaker_open"]
    agent.clock.sleep(PAUSE_SECONDS + 1)
    assert [outcome(mind) for _ in range(3)] == ["Back.", "model_unavailable", "Still here."]
    assert len(agent.ollama.calls) == FAILURES + 4


def test_scattered_failures_and_bad_answers_leave_the_breaker_closed(agent, mind):
    answers = [*[DOWN] * (FAILURES - 1), "Fine."] * 2 + [cut_off("And")] * FAILURES + ["Last."]
    agent.ollama.script["other"] = list(answers)
    assert [outcome(mind) for _ in answers][-1] == "Last."


def test_a_server_that_fails_before_the_first_prompt_opens_the_breaker_too(agent, mind):
    del agent.ollama.models["chat"]
    assert [outcome(mind) for _ in range(FAILURES)] == ["model_missing"] * FAILURES
    with pytest.raises(BreakerOpen, match="ollama pull chat"):
        mind.model.structured("probe", ASK, Score, max_tokens=20)
    assert len(agent.ollama.routes) == FAILURES
    assert sum(record["outcome"] == "model_missing" for record in agent.records("calls-*.jsonl")) == FAILURES


def test_a_dead_model_stops_the_feed_and_loses_no_post(agent):
    agent.add_posts(FAILURES + 3)
    agent.ollama.script["judgment"] = DOWN
    assert "unexpectedly stopped" in agent.cycle(code=1).err
    assert len(agent.ollama.calls) == FAILURES

    agent.ollama.script["judgment"] = {"score": 0}
    assert agent.cycle().json["done"]["judged"] == FAILURES + 3


def test_a_dead_model_stops_distill_and_loses_no_episode(agent):
    for _ in range(FAILURES + 3):
        agent.add_episode()
    agent.ollama.script["distill"] = DOWN
    agent("distill", code=1)
    assert 0 < len(agent.ollama.calls) <= FAILURES

    agent.ollama.script.clear()
    assert agent("distill", "--json").json["episodes"] == FAILURES + 3
