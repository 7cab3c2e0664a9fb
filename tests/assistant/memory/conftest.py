import json
import math
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest

from contemplative_agent.llm.backend import ModelUnavailable, Reply
from contemplative_agent.llm.chat import Message
from self_agent.cli import main
from self_agent.context import AssistantContext
from self_agent.memory.service import MemoryService
from tests.assistant.reader import YES_AND_NO, Reader
from tests.support.agent import FakeClock
from tests.support.ollama import ScriptedOllama, word_vector


class Model(Reader):
    """Gives readings, and other answers by the name of the schema. An answer may be a function of the request."""

    name = "scripted"

    def __init__(self):
        super().__init__()
        self.requests = []
        self.script = {"Facts": {"facts": []}}

    def identity(self):
        return f"scripted, trusted: {self.trusted}"

    def read(self, request):
        answer = self.answer(question := self.question_in(request.system), request.prompt)
        odds = dict(zip(YES_AND_NO[question], (0.4, 0.5), strict=True)) if answer == "unsure" else {answer: 0.9}
        return Reply("", True, logprobs={word: math.log(p) for word, p in (odds | {"?": 1e-3}).items()})

    def quotes(self, *quotes, about="the user"):
        self.script["Facts"] = {"facts": [{"quote": quote, "about": about} for quote in quotes]}

    def context_tokens(self):
        return 4096

    def generate(self, request):
        self.requests.append(request)
        answer = self.script[request.schema["title"] if request.schema else "text"]
        answer = answer(request) if callable(answer) else answer
        return Reply(answer if isinstance(answer, str) else json.dumps(answer), True)


@dataclass
class Embeddings:
    """Words in, vectors out, except that it knows one synonym."""

    size: int = 256
    down: bool = False

    def identity(self):
        return f"words-{self.size}"

    def embed(self, texts, *, query):
        if self.down:
            raise ModelUnavailable("The embedder is down.")
        return [word_vector(text.replace("automobile", "car"), self.size) for text in texts]


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def embeddings():
    return Embeddings()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home é"


@pytest.fixture
def open_service(home, clock, model):
    with ExitStack() as stack:

        def make(project="shop", embeddings=None):
            service = MemoryService(home, project=project, clock=clock, backend=model, embeddings=embeddings)
            return stack.enter_context(closing(service))

        yield make


@pytest.fixture
def service(open_service):
    return open_service()


@pytest.fixture
def tell(service, clock):
    """Says each text in a turn of its own, and then reflects on them. Returns the notices."""

    def turns(*texts):
        notices = []
        for text in texts:
            clock.sleep(1)
            notices += service.heard(text)
        return notices + service.reflect([Message("user", text) for text in texts]).notices

    return turns


@pytest.fixture
def active(service):
    return lambda: [memory.text for memory in service.store.active()]


@pytest.fixture
def ollama():
    with (server := ScriptedOllama()).serve() as server.url:
        yield server


@pytest.fixture
def run(home, clock, ollama, tmp_path, capsys):
    """The real command, in a project called shop. Returns what it printed, parsed if it is JSON."""

    def command(*arguments, code=0, project="shop"):
        (cwd := tmp_path / project).mkdir(parents=True, exist_ok=True)
        environ = {"SELF_AGENT_HOME": str(home), "OLLAMA_BASE_URL": ollama.url, "OLLAMA_EMBEDDING_MODEL": "embed"}
        capsys.readouterr()
        status = main(arguments, AssistantContext(environ, cwd, clock))
        out, err = capsys.readouterr()
        assert status == code, out + err
        return json.loads(out) if "--json" in arguments and not code else out + err

    return command
