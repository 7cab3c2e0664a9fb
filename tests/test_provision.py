"""The set-up scripts: whose server they choose, and that they leave nothing running."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import pytest

from scripts.provision import private
from scripts.provision.api import Server
from scripts.provision.commands import ROOT, without_providers
from scripts.provision.existing import Unsuitable, find_server, server_url

CHAT = {"capabilities": ["completion"]}
EMBED = {"capabilities": ["embedding"]}


class StandIn(HTTPServer):
    """Lists and describes models as Ollama does."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.models: dict[str, dict[str, Any]] = {}
        self.tags: object = None
        self.shown: list[str] = []
        self.env = {"OLLAMA_BASE_URL": f"http://127.0.0.1:{self.server_port}"}

    def choice(self, **env: str) -> tuple[str, str]:
        server = find_server(self.env | env)
        return server.model, server.embedding_model


class Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_GET(self) -> None:
        models = [{"name": name, "size": model.get("size", 1)} for name, model in self.server.models.items()]
        self.answer(self.server.tags or {"models": models})

    def do_POST(self) -> None:
        name = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        self.server.shown.append(name)
        self.answer(self.server.models[name])

    def answer(self, body: object) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def ollama() -> Iterator[StandIn]:
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_named_models_beat_the_defaults_which_beat_the_rest(ollama: StandIn) -> None:
    ollama.models = {"a:latest": CHAT, "b:1": EMBED, "gemma4:e4b": CHAT, "nomic-embed-text:latest": EMBED}
    assert ollama.choice(OLLAMA_MODEL="a", OLLAMA_EMBEDDING_MODEL="b:1") == ("a", "b:1")
    assert ollama.choice() == ("gemma4:e4b", "nomic-embed-text")
    ollama.models["gemma4:e4b-it-qat"] = CHAT
    assert ollama.choice() == ("gemma4:e4b-it-qat", "nomic-embed-text")


def test_a_missing_named_model_is_replaced_aloud(ollama: StandIn, capsys: pytest.CaptureFixture[str]) -> None:
    ollama.models = {"big:1": CHAT | {"size": 9}, "small:1": CHAT | {"size": 2}, "vectors:1": EMBED}
    assert ollama.choice(OLLAMA_MODEL="absent") == ("small:1", "vectors:1")
    assert "absent is not a local completion model" in capsys.readouterr().err


def test_cloud_models_are_never_chosen_nor_asked_about(ollama: StandIn) -> None:
    away = CHAT | {"remote_host": "elsewhere"}
    ollama.models = {"a:cloud": CHAT, "b:120B-Cloud": CHAT, "gemma4:e4b": away, "vectors:1": EMBED}
    with pytest.raises(Unsuitable, match="no local completion model"):
        ollama.choice(OLLAMA_MODEL="a:cloud")
    assert set(ollama.shown) == {"gemma4:e4b", "vectors:1"}


def test_a_chat_model_does_not_pass_for_an_embedder(ollama: StandIn) -> None:
    ollama.models = {"gemma4:e4b": CHAT}
    with pytest.raises(Unsuitable, match="ollama pull nomic-embed-text"):
        ollama.choice(OLLAMA_EMBEDDING_MODEL="gemma4:e4b")


@pytest.mark.parametrize("tags", [["x"], {"models": ["x"]}, {"models": [{}]}, {"models": 3}])
def test_another_kind_of_server_is_passed_over(ollama: StandIn, tags: object) -> None:
    ollama.tags = tags
    with pytest.raises(Unsuitable, match="No Ollama answers"):
        ollama.choice()


@pytest.mark.parametrize(
    ("env", "url"),
    [
        ({}, "http://127.0.0.1:11434"),
        ({"OLLAMA_HOST": "0.0.0.0"}, "http://127.0.0.1:11434"),
        ({"OLLAMA_HOST": "::"}, "http://127.0.0.1:11434"),
        ({"OLLAMA_HOST": '":5"'}, "http://127.0.0.1:5"),
        ({"OLLAMA_HOST": "[::1]:5"}, "http://[::1]:5"),
        ({"OLLAMA_HOST": ":5", "OLLAMA_BASE_URL": "http://localhost/llm/"}, "http://localhost/llm"),
        (
            {"OLLAMA_HOST": "Box.invalid", "OLLAMA_TRUSTED_HOSTS": "a, box.invalid"},
            "http://box.invalid:11434",
        ),
    ],
)
def test_addresses_are_read_as_ollama_reads_them(env: dict[str, str], url: str) -> None:
    assert server_url(env) == url


@pytest.mark.parametrize("text", ["box.invalid", "127.0.0.1.invalid", "ftp://localhost", "localhost:x", "[::1"])
def test_untrusted_and_malformed_addresses_are_refused(text: str) -> None:
    with pytest.raises(Unsuitable, match="OLLAMA_HOST"):
        server_url({"OLLAMA_HOST": text})


def test_provider_variables_do_not_reach_the_tests() -> None:
    env = {"OPENAI_API_KEY": "x", "MOLTBOOK_HOME": "x", "HF_HUB_OFFLINE": "1"}
    assert without_providers(env | Server("u", "m", "e").variables()) == {"HF_HUB_OFFLINE": "1"}


# Its forked "runner" holds the listening socket too, so the port is free only once both have ended.
FAKE_OLLAMA = """
import os, socketserver, time
from http.server import BaseHTTPRequestHandler

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}")

assert os.environ["OLLAMA_NO_CLOUD"] == "1"
socketserver.TCPServer.allow_reuse_address = True
server = socketserver.TCPServer(("127.0.0.1", int(os.environ["OLLAMA_HOST"].split(":")[-1])), Handler)
server.serve_forever() if os.fork() else time.sleep(60)
"""


@pytest.fixture
def warm_cache(tmp_path: Path) -> dict[str, str]:
    """The environment of a machine whose private Ollama, a fake one, is already set up."""
    cache = tmp_path / "a cache" / "contemplative-agent"
    prefix = cache / f"ollama-{private.OLLAMA_VERSION}"
    (prefix / "bin").mkdir(parents=True)
    (prefix / ".installed").touch()
    (prefix / "bin" / "ollama.py").write_text(FAKE_OLLAMA)
    (prefix / "bin" / "ollama").write_text('#!/bin/sh\nexec "$PYTHON" "$0.py"\n')
    (prefix / "bin" / "ollama").chmod(0o755)
    (cache / "models").mkdir()
    for model in (*private.CHAT_MODELS.values(), private.EMBEDDING):
        (cache / "models" / f"{model.stem}.imported").write_text(model.recipe)
    return {**os.environ, "XDG_CACHE_HOME": str(cache.parent), "PYTHON": sys.executable, "PRIVATE_OLLAMA_MODEL": ""}


def is_free(port: int) -> bool:
    for _ in range(100):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            time.sleep(0.05)
        else:
            return True
    return False


@pytest.mark.parametrize(
    ("number", "status"), [(None, 7), (signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_the_private_server_and_its_runners_end_with_the_command(
    warm_cache: dict[str, str], tmp_path: Path, number: int | None, status: int
) -> None:
    command = [
        ROOT / "scripts" / "with-ollama",
        "sh",
        "-c",
        'echo "$OLLAMA_BASE_URL"; read -r code; exit $code',
    ]
    with subprocess.Popen(
        command,
        env=warm_cache,
        cwd=tmp_path,
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    ) as script:
        assert script.stdin and script.stdout
        port = int(script.stdout.readline().split(":")[-1])
        if number is None:
            print(status, file=script.stdin, flush=True)
        else:
            script.send_signal(number)
        assert script.wait(20) == status
    assert is_free(port)


@pytest.mark.parametrize(("flags", "model"), [([], "smollm2:360m"), (["--3b"], "smollm3")])
def test_a_flag_before_the_command_chooses_the_larger_model(warm_cache, flags, model) -> None:
    command = [ROOT / "scripts" / "with-ollama", *flags, "sh", "-c", 'echo "$OLLAMA_MODEL $0"', "--3b"]
    assert subprocess.run(command, env=warm_cache, capture_output=True, text=True).stdout == f"{model} --3b\n"


def test_a_variable_chooses_another_model_and_an_unknown_one_is_named(warm_cache) -> None:
    def served(name):
        command = [ROOT / "scripts" / "with-ollama", "sh", "-c", 'echo "$OLLAMA_MODEL"']
        return subprocess.run(command, env=warm_cache | {"PRIVATE_OLLAMA_MODEL": name}, capture_output=True, text=True)

    assert served("smollm2:1.7B").stdout == "smollm2:1.7b\n"
    refused = served("llama")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "name one of smollm2:360m, smollm3" in refused.stderr


def test_an_unsuitable_python_is_named() -> None:
    result = subprocess.run(
        [ROOT / "scripts" / "test"], env={**os.environ, "PYTHON": "false"}, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "PYTHON=false is not Python 3.11 or later" in result.stderr
