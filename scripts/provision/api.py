"""The little of Ollama's HTTP API that set-up needs."""

import http.client
import json
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

MAX_BYTES = 16 * 2**20


class NoAnswer(Exception):
    """The server is not there, or does not answer as Ollama does."""


@dataclass(frozen=True)
class Server:
    url: str
    model: str
    embedding_model: str

    def variables(self) -> dict[str, str]:
        return {
            "OLLAMA_BASE_URL": self.url,
            "OLLAMA_MODEL": self.model,
            "OLLAMA_EMBEDDING_MODEL": self.embedding_model,
        }


def ask(url: str, route: str, body: dict[str, str] | None = None) -> dict[str, Any]:
    """GET a route, or POST `body` to it. http.client uses no proxy and follows no redirect."""
    parts = urlsplit(url)
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    method, payload = ("GET", None) if body is None else ("POST", json.dumps(body))
    try:
        with closing(connect(parts.netloc, timeout=10)) as connection:
            connection.request(method, parts.path + route, payload, {"Content-Type": "application/json"})
            response = connection.getresponse()
            if response.status != 200:
                raise NoAnswer(f"HTTP {response.status}")
            answer = json.loads(response.read(MAX_BYTES))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise NoAnswer(str(error)) from error
    if not isinstance(answer, dict):
        raise NoAnswer("the answer is not a JSON object")
    return answer
