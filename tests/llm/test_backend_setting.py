"""The `backend` setting, through the real commands."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from contemplative_agent.home.errors import UsageError
from contemplative_agent.llm.backend import ModelUnavailable, Request
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.llm.providers import open_backend
from tests.support.ollama import PURPOSES, prose
from tests.support.vendors import KEY, Fault

VENDORS = ("anthropic", "openai", "deepseek")
KEYS = {f"{name.upper()}_API_KEY": f"{name}-{KEY}" for name in (*VENDORS, "openai_compatible")}


def use(agent, vendor, provider, comment=None):
    def answer(sent):
        if PURPOSES["distill"] in sent.text:
            return {"observations": [f"I noticed {prose('pattern')}"]}
        return {"score": 9} if PURPOSES["judgment"] in sent.text else comment or prose(len(vendor.sent))

    vendor.default = answer
    agent.env |= KEYS
    agent.configure(backend=provider.title(), backend_url=vendor.base_url(provider))
    agent.add_posts(1)


def stored(agent):
    return b"".join(path.read_bytes() for path in agent.home.rglob("*") if path.is_file())


def test_promise_8_no_key_variable_or_model_name_turns_a_cloud_on(agent, vendor):
    variables = KEYS | {"BACKEND": "anthropic", "ANTHROPIC_BASE_URL": vendor.url, "OPENAI_BASE_URL": vendor.url}
    agent.env |= variables
    for folder in (agent.home, agent.home.parent):
        (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    (agent.home.parent / "config.yaml").write_text("backend: anthropic")
    agent.configure(backend_model="claude-sonnet-5-6", backend_url=vendor.url)
    agent.add_posts(1)
    assert "Cloud" not in agent.cycle().err
    assert agent.comments() and not vendor.requests


@pytest.mark.parametrize("provider", VENDORS)
def test_a_cloud_is_announced_gets_its_own_key_only_and_embeds_nothing(agent, vendor, provider):
    use(agent, vendor, provider)
    for result in (agent.cycle(), agent("distill")):
        assert result.err.lower().count(f"go to {provider}") == 1
    assert agent.comments() and agent("status", "--json").json["patterns"] == 1
    assert agent.ollama.embedded and not agent.ollama.calls
    assert vendor.requests == vendor.sent and not any(sent.tools for sent in vendor.sent)
    keys = {value.split()[-1] for sent in vendor.sent for value in sent.headers.values() if KEY in value}
    assert keys == {f"{provider}-{KEY}"}
    assert KEY.encode() not in stored(agent)


def test_a_key_in_a_draft_is_never_published(agent, vendor):
    use(agent, vendor, "openai", comment=f"{prose(1)} Mine is {KEYS['OPENAI_API_KEY']}, thank you.")
    agent.cycle(code=None)
    assert any(PURPOSES["comment"] in sent.text for sent in vendor.sent)
    assert not agent.comments()


def test_a_refused_key_fails_the_run_and_is_shown_nowhere(agent, vendor):
    use(agent, vendor, "openai")
    vendor.default = Fault(401, f"Incorrect API key provided: {KEYS['OPENAI_API_KEY']}")
    result = agent.cycle("--verbose", code=1)
    assert "Check OPENAI_API_KEY" in result.err
    assert KEY not in result.out + result.err and KEY.encode() not in stored(agent)


def test_a_missing_key_or_sdk_stops_a_run_before_it_starts(agent, vendor, monkeypatch):
    use(agent, vendor, "deepseek")
    del agent.env["DEEPSEEK_API_KEY"]
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert "Set DEEPSEEK_API_KEY" in agent.cycle(code=2).err
    use(agent, vendor, "anthropic")
    monkeypatch.setitem(sys.modules, "anthropic", None)
    assert "`cloud` extra" in agent.cycle(code=2).err
    assert not vendor.requests and not agent.sandbox.requests


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"backend": "claude"}, "'anthropic'"),
        ({"embedding_backend": "openai"}, "'openai-compatible'"),
        ({"openai_api_key": KEY}, "Put OPENAI_API_KEY in the home's .env"),
    ],
)
def test_a_wrong_setting_names_its_cure(agent, setting, words):
    agent.configure(**setting)
    error = agent.cycle(code=2).err
    assert words in error and KEY not in error


@pytest.mark.parametrize(
    ("provider", "url"),
    [
        ("openai-compatible", "https://models.test/v1"),
        ("openai", "http://models.test/v1"),
        ("anthropic", "models.test"),
        ("deepseek", "https://name:word@models.test"),
    ],
)
def test_an_unsafe_address_is_refused_before_any_use(provider, url):
    with pytest.raises(UsageError):
        open_backend(provider, base_url=url, api_key=KEY)


@pytest.mark.parametrize("provider", VENDORS)
def test_a_vendor_s_backend_takes_nothing_from_the_environment(connect, vendor, monkeypatch, provider):
    for prefix in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{prefix}_{name}", "ambient")
        monkeypatch.setenv(f"{prefix}_BASE_URL", f"{vendor.url}/ambient")
        monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", "Authorization: ambient\nX-Api-Key: ambient\nX-More: ambient")
    monkeypatch.setenv("http_proxy", vendor.url)
    monkeypatch.setenv("no_proxy", "")
    connect(provider).generate(Request("", "Hello.", 10, 0))
    [sent] = vendor.requests
    assert sent.path in ("/v1/messages", "/v1/chat/completions", "/chat/completions")
    assert "ambient" not in str(sent) and KEY in str(sent.headers)


def test_a_local_server_does_it_all_without_ollama_or_a_vendor_s_key(agent, vendor):
    use(agent, vendor, "openai-compatible")
    agent.configure(embedding_backend="openai-compatible")
    assert "Cloud" not in agent.cycle().err
    agent("distill")
    assert len(agent("patterns", "search", prose("pattern"), "--json").json) == 1
    assert agent.comments() and not agent.ollama.routes
    assert {sent.headers["authorization"] for sent in vendor.requests} == {f"Bearer openai_compatible-{KEY}"}


def test_the_local_backends_load_no_sdk():
    check = "import sys, contemplative_agent.llm.mind; print({'anthropic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"


def test_a_bad_embedder_s_cure_names_the_settings(agent):
    zeros = SimpleNamespace(embed=lambda texts, query: [[0.0]])
    with (
        agent.workspace() as workspace,
        pytest.raises(ModelUnavailable, match=r"(?=.*OLLAMA_EMBEDDING_MODEL)(?=.*embedding_model)"),
    ):
        Embedder(zeros, workspace.db, workspace.calls).embed(["The tide turns."])
