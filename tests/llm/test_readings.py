"""Readings: probabilities of one token, and the known answers that a model must pass first."""

import math
from contextlib import contextmanager
from dataclasses import replace

import pytest

from contemplative_agent.llm import readings
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable, Reply
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.llm.readings import KnownAnswers, Question
from tests.support.ollama import DOWN
from tests.support.vendors import Fault

WET = Question("wet", ("yes", "no"))
KNOWN = KnownAnswers(
    about="wet things",
    above=[{"thing": f"sea {n}"} for n in range(5)],
    below=[{"thing": f"dune {n}"} for n in range(5)],
)


@pytest.fixture(autouse=True)
def known(monkeypatch):
    monkeypatch.setattr(readings, "known_answers", lambda: {"wet": KNOWN})


@contextmanager
def new_run(agent, said=None, backend=None, prompt="Is it wet? {thing}"):
    with agent.workspace() as workspace:
        mind = open_mind(replace(workspace, say=[].append if said is None else said.append), backend)
        mind.prompts.templates["wet"] = prompt
        yield mind


def cut(mind):
    return mind.readings.cut(WET, lambda case: mind.readings.log_odds(WET, "", **case))


def leans_to_yes(call):
    return {"yes": 0.9, "no": 0.1} if "sea" in call.prompt else {"yes": 0.6, "no": 0.4}


def test_variants_of_an_option_are_summed_and_an_unlisted_one_gets_the_least(agent):
    agent.ollama.reads("", lambda call: {"Ref": 0.3, " refusal": 0.1, "RE": 0.2, " ": 0.1, "reply": 0.15, "x": 0.05})
    with new_run(agent) as mind:
        found = mind.model.choice("kind", [Prompt("", "Which?")], ("refusal", "reply", "plan"))
    assert found.probabilities == pytest.approx([0.4 / 0.6, 0.15 / 0.6, 0.05 / 0.6])
    assert found.mass == pytest.approx(0.55)
    [call] = agent.ollama.readings
    assert call.body["options"]["num_predict"] == 1
    assert [(r["name"], r["outcome"]) for r in agent.records("calls-*") if r["kind"] == "model"] == [("kind", "ok")]


def test_an_answer_that_is_no_option_is_no_reading(agent):
    agent.ollama.reads("", lambda call: "Well")
    with new_run(agent) as mind, pytest.raises(BadAnswer, match="none of yes, no"):
        mind.readings.log_odds(WET, "", thing="fog")


@pytest.mark.parametrize("usual", [1, 1e-5])
def test_a_reading_is_refused_only_with_far_less_mass_than_the_known_answers_had(agent, usual):
    def answer(call):
        mass = usual * {"fog": 0.02, "ore": 0.005}.get(call.prompt[-3:], 1)
        return {"Banana": 0.9} | {option: share * mass for option, share in leans_to_yes(call).items()}

    agent.ollama.reads("wet", answer)
    for _ in range(2):  # the second run has only what the first stored
        with new_run(agent) as mind:
            assert cut(mind) is not None
            assert mind.readings.log_odds(WET, "", thing="fog") == pytest.approx(math.log(1.5))
            with pytest.raises(BadAnswer, match="none of yes, no"):
                mind.readings.log_odds(WET, "", thing="ore")
            assert cut(mind) is not None


def test_the_cut_is_calibrated_once_for_each_digest_and_prompt(agent):
    agent.ollama.reads("wet", leans_to_yes)
    for _ in range(2):
        with new_run(agent) as mind:
            assert cut(mind) == pytest.approx((math.log(9) + math.log(1.5)) / 2)
    assert len(agent.ollama.readings) == 10
    agent.ollama.embedding_digest = "b" * 64
    with new_run(agent) as mind:
        cut(mind)
    with new_run(agent, prompt="Truly wet? {thing}") as mind:
        cut(mind)
    assert len(agent.ollama.readings) == 30


@pytest.mark.parametrize("answer", ["yes", "Well"])
def test_a_model_that_fails_is_switched_off_with_one_notice(agent, answer):
    agent.ollama.reads("wet", lambda call: answer)
    said = []
    with new_run(agent, said) as mind:
        assert cut(mind) is cut(mind) is None
    assert sum("The reading of wet things is switched off, so rules stand alone" in line for line in said) == 1


def test_an_outage_is_no_verdict_and_loses_no_answer(agent):
    agent.ollama.reads("wet", lambda call: DOWN if len(agent.ollama.readings) == 4 else leans_to_yes(call))
    with new_run(agent) as mind, pytest.raises(ModelUnavailable):
        cut(mind)
    with new_run(agent) as mind:
        assert cut(mind) is not None
    assert len(agent.ollama.readings) == 11


def test_a_server_without_probabilities_is_asked_once_a_run_until_it_has_them(agent):
    said = []
    with new_run(agent, said) as mind:
        assert cut(mind) is cut(mind) is None
    assert len(agent.ollama.readings) == len(said) == 1
    assert "rules stand alone" in said[0]
    agent.ollama.reads("wet", leans_to_yes)
    with new_run(agent) as mind:
        assert cut(mind) is not None


def test_a_backend_of_the_release_has_no_readings(agent):
    class Released:
        name = "own"

        def context_tokens(self):
            return 4096

        def generate(self, request):
            return Reply("yes", True)

    said = []
    with new_run(agent, said, Released()) as mind:
        assert cut(mind) is None
    assert said == ["Readings are switched off, so rules stand alone. The backend of own gives no token probabilities."]


def test_an_openai_compatible_server_is_read(agent, vendor, connect):
    top = b'[{"token": "No", "logprob": -0.5}, {"token": " yes", "logprob": -2.5}, {"token": 7}, null]'
    choice = b'{"finish_reason": "length", "message": {}, "logprobs": {"content": [{"top_logprobs": %s}]}}' % top
    vendor.script += [Fault(200, raw=b'{"choices": [%s]}' % choice)]
    with new_run(agent, backend=connect("openai-compatible")) as mind:
        assert mind.readings.log_odds(WET, "", thing="fog") == pytest.approx(-2)
    assert vendor.sent[0].body.items() >= {"logprobs": True, "top_logprobs": 11, "max_tokens": 1}.items()


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openai-compatible", Fault(400, "top_logprobs is not supported")),
        ("openai-compatible", Fault(500, "Logprobs are not supported for this model")),
        ("ollama", Fault(501, "unavailable")),
        ("ollama", Fault(400, "logprobs are unavailable")),
        ("ollama", Fault(500, "this runner gives no logprobs")),
    ],
)
def test_a_server_that_refuses_probabilities_is_no_outage(agent, vendor, connect, provider, refusal):
    vendor.script += [refusal]
    said = []
    with new_run(agent, said, connect(provider)) as mind:
        assert cut(mind) is None
    assert [line.partition(",")[0] for line in said] == ["Readings are switched off"]
