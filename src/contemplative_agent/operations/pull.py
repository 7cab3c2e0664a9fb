"""Asking Ollama to fetch a model."""

from collections.abc import Callable

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.http import Http, Response, TransportError
from contemplative_agent.home.settings import Settings
from contemplative_agent.home.text import one_line
from contemplative_agent.llm.address import ollama_url


def pull(settings: Settings, model: str, say: Callable[[str], None]) -> None:
    """Says each step, and each tenth of a download."""
    http = Http(ollama_url(settings.ollama_base_url, settings.ollama_trusted_hosts), settings.model_timeout)
    problem, said = "the answer broke off", ""
    try:
        with http.stream("POST", "api/pull", body={"model": model, "stream": True}) as answer:
            for line in answer.lines:
                event = Response(answer.status, {}, line).json()
                if not isinstance(event, dict) or event.get("error") or answer.status != 200:
                    given = event.get("error") if isinstance(event, dict) else None
                    problem = one_line(str(given or f"HTTP {answer.status}, and not as Ollama answers"), 300)
                    break
                if event.get("status") == "success":
                    say(f"{model}: fetched")
                    return
                step, done, total = one_line(str(event.get("status"))), event.get("completed", 0), event.get("total")
                if isinstance(done, int) and isinstance(total, int) and total > 0:
                    step += f", {done * 10 // total * 10}% of {total / 1e6:,.0f} MB"
                if step != said:
                    say(f"{model}: {(said := step)}")
    except TransportError as error:
        problem = str(error)
    cure = "Check the name, the network and the server's disk, then try again: it resumes."
    raise AgentError(f"Ollama could not fetch {model}: {problem}.", cure)
