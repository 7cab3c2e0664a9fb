"""`doctor` names each fault and its cure, whatever else is broken."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from contemplative_agent.home.errors import AgentError
from contemplative_agent.llm.backend import ModelUnavailable
from tests.support.ollama import DOWN, Raw


def doctor(agent, *flags, code=1):
    return {check["name"]: check for check in agent("doctor", "--json", *flags, code=code).json["checks"]}


def in_state(checks, state):
    return {name: check["cure"] for name, check in checks.items() if check["state"] == state}


def test_a_healthy_home_passes_with_one_answer_one_reading_and_no_write(agent, machine):
    agent.ollama.reads("snow", lambda call: "yes")
    assert list(in_state(doctor(agent, code=0), "warn")) == ["schedule"]
    assert (len(agent.ollama.calls), len(agent.ollama.readings)) == (1, 1)
    agent("install-schedule", "--backend", "cron")
    assert {check["state"] for check in doctor(agent, code=0).values()} == {"ok"}
    assert agent.sent() == []
    machine.table.write_text("")
    assert "install-schedule" in in_state(doctor(agent), "fail")["schedule"]


@pytest.mark.parametrize("answer", [DOWN, "Snow, snow, snow."])
def test_a_model_that_cannot_answer_fails(agent, answer):
    agent.ollama.script["doctor"] = answer
    assert list(in_state(doctor(agent), "fail")) == ["answers"]


def test_a_server_without_logprobs_is_a_concern(agent):
    readings = doctor(agent, code=0)["readings"]
    assert readings["state"] == "warn"
    assert "rules stand alone" in readings["detail"]


def test_a_probe_that_gets_no_answer_is_not_said_to_switch_readings_off(agent):
    agent.ollama.reads("snow", lambda call: "Well")
    readings = doctor(agent, code=0)["readings"]
    assert readings["state"] == "warn"
    assert "none of yes, no. Tested at first use" in readings["detail"]


@pytest.mark.parametrize("refuses", [True, False])
def test_a_server_that_refuses_or_ignores_schemas_still_works(agent, refuses):
    generate = agent.ollama.generate

    def without_schemas(body):
        if refuses and "format" in body:
            return Raw({"error": "structured output is unavailable"}, 501)
        answer = generate(body)
        if answer.body["response"].startswith("{"):
            told = "fits this schema" in body["prompt"]
            answer.body["response"] = f"Here:\n```json\n{answer.body['response']}\n```" if told else "Quite so."
        return answer

    agent.ollama.generate = without_schemas
    answers = doctor(agent, code=0)["answers"]
    assert answers["state"] == "ok"
    assert refuses or "ignores schemas" in answers["detail"]
    agent.add_posts(3)
    agent.cycle()
    assert len(agent.comments("verified")) == 3
    assert len(agent.ollama.of("judgment")) == (3 if refuses else 4)


def test_broken_settings_leave_the_other_checks_running(agent):
    agent.configure(temprature=1)
    (agent.home / ".env").touch(mode=0o644)
    checks = doctor(agent)
    assert in_state(checks, "fail") == {"settings": "Did you mean temperature?"}
    assert "chmod go-rwx" in in_state(checks, "warn")["permissions"]
    assert checks["model"]["state"] == "skip"


def test_a_missing_home_is_not_created_and_the_models_are_still_checked(make_agent):
    agent = make_agent(init=False)
    checks = doctor(agent)
    assert "init" in in_state(checks, "fail")["home"]
    assert checks["model"]["state"] == checks["embedder"]["state"] == "ok"
    assert not agent.home.exists()


@pytest.mark.parametrize("start", [0, 5 * 4096])
def test_a_damaged_database_is_found(agent, start):
    with (agent.home / "agent.db").open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 8192)
    failed = in_state(doctor(agent), "fail")
    assert list(failed) == ["store"]
    assert "restore" in failed["store"]


def test_servers_that_are_down_and_a_full_disk(agent, closed_url, monkeypatch):
    agent.env |= {"OLLAMA_BASE_URL": closed_url, "MOLTBOOK_BASE_URL": f"{closed_url}/api/v1"}
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 20))
    failed = in_state(doctor(agent), "fail")
    assert list(failed) == ["disk", "model server", "account"]
    assert "ollama serve" in failed["model server"]


def test_an_unclaimed_agent_a_suspension_and_a_small_window(make_agent):
    agent = make_agent(auto_claim=False)
    del agent.env["MOLTBOOK_API_KEY"]
    assert "register" in in_state(doctor(agent), "fail")["key"]
    link = agent("register", "--name", "finch", "--json").json["claim_url"]
    agent.configure(context_tokens=2000)
    assert "context_tokens" in in_state(doctor(agent), "warn")["context"]
    agent.configure(context_tokens=512)
    with agent.workspace() as workspace:
        workspace.db.put("needs_owner", True)
    failed = in_state(doctor(agent), "fail")
    assert list(failed) == ["context", "account", "standing"]
    assert link in failed["account"]
    assert "resume" in failed["standing"]


@contextmanager
def pulling(agent, last):
    """The scripted Ollama, with a `/api/pull` whose stream ends in `last`."""
    layer = {"status": "pulling abc", "digest": "sha256:abc", "total": 200_000_000}
    lines = [{"status": "pulling manifest"}, layer, *({**layer, "completed": n * 10**6} for n in range(201)), *last]
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
            if self.path == "/api/pull":
                asked.append(body["model"])
                agent.ollama.models |= {body["model"]: {}} if last == [{"status": "success"}] else {}
                status, answers = 200, lines
            else:
                answer = agent.ollama.handle(self.path, body)
                status, answers = answer.status, [answer.body]
            self.send_response(status)
            self.end_headers()
            self.wfile.write("".join(json.dumps(line) + "\n" for line in answers).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        agent.env["OLLAMA_BASE_URL"] = f"http://127.0.0.1:{server.server_port}"
        try:
            yield asked
        finally:
            server.shutdown()


def test_pull_fetches_only_what_is_missing_and_only_when_asked(agent):
    del agent.ollama.models["embed"]
    with pulling(agent, [{"status": "success"}]) as asked:
        assert "doctor --pull" in in_state(doctor(agent), "fail")["embedder"]
        assert asked == []
        progress = agent("doctor", "--pull").err
    assert asked == ["embed"]
    assert "50% of 200 MB" in progress
    assert len(progress.splitlines()) < 20


@pytest.mark.parametrize(("last", "cause"), [([{"error": "no space left"}], "no space left"), ([], "broke off")])
def test_a_pull_that_fails_under_status_200_is_a_failure(agent, last, cause):
    agent.ollama.models.clear()
    with pulling(agent, last) as asked:
        assert cause in doctor(agent, "--pull")["model"]["detail"]
    assert asked == ["chat", "embed"]


def test_jobs_are_checked_with_their_own_settings_and_not_the_shells(agent, machine):
    agent("install-schedule", "--backend", "cron")
    agent.ollama.models["newer"] = {}
    agent.configure(ollama_model="newer")
    del agent.env["OLLAMA_MODEL"]
    assert "another OLLAMA_MODEL" in doctor(agent, code=0)["schedule"]["detail"]
    agent("install-schedule")
    assert doctor(agent, code=0)["schedule"]["state"] == "ok"
    agent.env["MOLTBOOK_API_KEY"] = (agent.home / ".env").read_text().strip().partition("=")[2]
    (agent.home / ".env").unlink()
    assert "every job that needs it fails" in in_state(doctor(agent), "fail")["schedule"]


def test_a_cloud_is_announced_in_the_result_even_without_a_store(agent, machine, closed_url):
    agent.configure(backend="anthropic", backend_url=closed_url)
    assert "go to Anthropic" in agent("install-schedule", "--print").err
    result = agent("doctor", code=1)
    assert (result.out + result.err).count("go to Anthropic") == result.out.count("go to Anthropic") == 1
    (agent.home / "agent.db").write_bytes(b"damaged" * 1000)
    assert "go to Anthropic" in doctor(agent)["model server"]["detail"]


def test_each_fault_is_shown_under_its_own_name(agent, closed_url):
    agent.configure(backend="openai-compatible", backend_url=closed_url, embedding_model="ignored")
    checks = doctor(agent)
    assert (list(in_state(checks, "fail")), checks["embedder"]["state"]) == (["model server"], "ok")
    assert "no effect while embedding_backend is ollama" in checks["settings"]["detail"]
    (agent.home / "prompts" / "outside.md").write_text("{nonsense}")
    assert list(in_state(doctor(agent), "fail")) == ["prompts"]
    agent.configure(backend_url="http://models.test")
    assert "OLLAMA_TRUSTED_HOSTS" in in_state(doctor(agent), "fail")["settings"]


def test_a_folder_that_is_no_home_is_left_as_it_is(agent, tmp_path):
    (folder := tmp_path / "documents").mkdir()
    assert "init" in in_state(doctor(agent, "--home", folder), "fail")["home"]
    assert not list(folder.iterdir())


def test_a_missing_model_is_pulled_however_the_message_is_worded(agent, monkeypatch):
    worded = AgentError.__init__
    monkeypatch.setattr(ModelUnavailable, "__init__", lambda error, *_, **code: worded(error, "No.", "Get it.", **code))
    del agent.ollama.models["embed"]
    with pulling(agent, [{"status": "success"}]) as asked:
        assert doctor(agent)["embedder"]["detail"] == "No."
        agent("doctor", "--pull")
    assert asked == ["embed"]
