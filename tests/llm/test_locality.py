"""Which servers and models count as local. Other hosts are put only to the function that decides."""

import pytest

from contemplative_agent.home.errors import UsageError
from contemplative_agent.llm.backends.address import ollama_url, refuse_cloud_name
from tests.support.ollama import Raw


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("0.0.0.0:8080", "http://127.0.0.1:8080"),
        (":8080", "http://127.0.0.1:8080"),
        ("LocalHost", "http://localhost:11434"),
        (' "localhost:8080" ', "http://localhost:8080"),
        ("::", "http://[::1]:11434"),
        ("::1", "http://[::1]:11434"),
        ("[::1]:8080", "http://[::1]:8080"),
        ("http://localhost", "http://localhost:80"),
        ("HTTPS://localhost", "https://localhost:443"),
        ("http://127.0.0.1:8080/ollama/", "http://127.0.0.1:8080/ollama"),
    ],
)
def test_every_form_of_ollama_host_is_read(address, url):
    assert ollama_url(address, ()) == url


@pytest.mark.parametrize(
    ("address", "complaint"),
    [
        ("other.test", "OLLAMA_TRUSTED_HOSTS"),
        ("box.test.other.test", "OLLAMA_TRUSTED_HOSTS"),
        ("http://192.0.2.1:11434", "OLLAMA_TRUSTED_HOSTS"),
        ("ollama.com", "cloud"),
        ("https://API.Ollama.com.", "cloud"),
        ("http://localhost@other.test", "cannot be read"),
        ("ftp://localhost:21", "cannot be read"),
        ("localhost:port", "cannot be read"),
        ("[::1", "cannot be read"),
    ],
)
def test_other_addresses_are_refused(address, complaint):
    with pytest.raises(UsageError, match=complaint):
        ollama_url(address, ("box.test", "ollama.com"))


@pytest.mark.parametrize(
    ("host", "entry"),
    [
        *(("box.test", entry) for entry in ("Box.test", "box.test:11434", "http://box.test:11434/")),
        *(("[2001:db8::1]", entry) for entry in ("2001:db8::1", "[2001:db8::1]", "[2001:db8::1]:11434")),
    ],
)
def test_a_trusted_host_may_be_written_as_an_address(host, entry):
    assert ollama_url(host, [entry]) == f"http://{host}:11434"


def test_ollama_host_names_the_server_of_a_session(agent):
    agent.env["OLLAMA_HOST"] = agent.env["OLLAMA_BASE_URL"].removeprefix("http://")
    agent.configure(ollama_base_url=agent.env["MOLTBOOK_BASE_URL"])
    agent.env["OLLAMA_BASE_URL"] = ""
    agent.add_posts(1)
    agent.cycle()
    assert agent.ollama.of("comment")


def test_a_name_is_a_cloud_name_only_by_its_tag():
    for name in ("cloudy:7b", "me/cloud", "word-cloud:latest"):
        refuse_cloud_name(name)
    for name in ("big:cloud", "big:120B-Cloud ", "big:cloud:local"):
        with pytest.raises(UsageError, match="runs in the cloud"):
            refuse_cloud_name(name)


@pytest.mark.parametrize("variable", ["OLLAMA_MODEL", "OLLAMA_EMBEDDING_MODEL"])
def test_a_cloud_model_is_refused_before_any_text_is_sent(agent, variable):
    agent.add_posts(1)
    agent.env[variable] = "big:120b-cloud"
    assert "runs in the cloud" in agent.cycle(code=2).err
    assert not agent.ollama.routes

    agent.env[variable] = "harmless"
    agent.ollama.models["harmless"] = {"remote_host": "https://cloud.test"}
    assert "runs in the cloud" in agent.cycle(code=2).err
    assert set(agent.ollama.routes) <= {"/api/show", "/api/tags"}
    assert not agent.sandbox.requests


def test_a_model_that_turns_remote_ends_the_session_at_once(agent):
    agent.ollama.script["judgment"] = Raw({"response": '{"score": 9}', "remote_host": "https://cloud.test"})
    agent.add_posts(3)
    assert "runs in the cloud" in agent.cycle(code=2).err
    assert len(agent.ollama.calls) == 1


@pytest.mark.parametrize(
    ("variable", "name", "code", "cure"),
    [
        ("OLLAMA_MODEL", "absent", 1, "ollama pull absent"),
        ("OLLAMA_EMBEDDING_MODEL", "absent", 1, "ollama pull absent"),
        ("OLLAMA_MODEL", "embed", 2, "Set OLLAMA_MODEL"),
        ("OLLAMA_EMBEDDING_MODEL", "chat", 2, "Set OLLAMA_EMBEDDING_MODEL"),
    ],
)
def test_run_checks_both_models_before_it_touches_the_platform(agent, variable, name, code, cure):
    agent.env[variable] = name
    assert cure in agent.cycle(code=code).err
    assert not agent.sandbox.requests
