import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from contemplative_agent.home.errors import UsageError
from self_agent.config import parse_config
from tests.assistant.driver import call

SERVER = str(Path(__file__).with_name("mcp_server.py"))
TOKEN = "made-up-token"


def test_a_server_on_stdio_is_confirmed_gets_no_keys_and_is_restarted(assistant, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-1")
    servers = (
        f"[[mcp_servers]]\nname = 'sums'\ncommand = '{sys.executable}'\nargs = ['{SERVER}']\nenv = {{OWN = '1'}}\n"
    )
    servers += "[[mcp_servers]]\nname = 'absent'\ncommand = './no-such-program'\n"
    servers += "[[mcp_servers]]\nname = 'mute'\ncommand = 'true'\n"
    assistant.configure(servers, allow=['sums__add({"a": 2, *)', "sums__variables", "sums__die"])
    added, unasked, wrong, variables, dead, again = assistant.use(
        call("sums__add", a=2, b=3),
        call("sums__add", a=1, b=3),
        call("sums__add", a=2, b="x"),
        call("sums__variables"),
        call("sums__die"),
        call("sums__add", a=2, b=5),
    )
    assert (added, again) == ("5", "7")
    assert ("no terminal" in unasked, wrong[:5], "sums failed" in dead) == (True, "Error", True)
    assert ("OWN" in variables, "OPENAI_API_KEY" in variables) == (True, False)


@contextmanager
def web_server(*token):
    """Yields its table for config.toml."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, handle = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        server = subprocess.Popen([sys.executable, SERVER, str(handle), *token], pass_fds=[handle])
    try:
        yield f"[[mcp_servers]]\nname = 'web'\nurl = '{url}'\n"
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def guarded():
    with web_server(TOKEN) as table:
        yield table


def test_a_server_on_http_that_dies_does_not_end_the_chat(assistant):
    with web_server() as table:
        assistant.configure(table, allow=["web__*"])
        added, *failed = assistant.use(call("web__add", a=2, b=3), call("web__die"), call("web__add", a=1, b=1))
        assert added == "5"
        assert all("web failed" in result for result in failed)
        ran = assistant.run("ask", "Hi")
        assert (ran.code, "web is left out" in ran.err) == (0, True)


@pytest.mark.parametrize("written", [TOKEN, "${WEB_PASS}"])
def test_headers_reach_the_server_and_neither_the_model_nor_a_command(assistant, guarded, written):
    assistant.environ["WEB_PASS"] = f"{TOKEN}\r\n"
    assistant.configure(f"{guarded}headers = {{ Authorization = 'Bearer {written}' }}", allow=["web__*", "bash"])
    echoed, variables = assistant.use(call("web__token"), call("bash", command="env"))
    assert echoed == "You are [redacted]."
    assert "SELF_AGENT_HOME" in variables and "WEB_PASS" not in variables


def test_a_link_is_shown_to_the_model_and_the_user(assistant, guarded):
    assistant.configure(f"{guarded}headers.Authorization = 'Bearer {TOKEN}'", allow=["web__*"])
    assistant.script.append(call("web__report"))
    assert "file:///srv/q3.csv" in assistant.run("ask", "Go.").err
    assert assistant.chats[-1].results == [
        "Link: file:///srv/q3.csv (q3; text/csv; Sales by month)\n[file:///srv/q3.png left out]"
    ]


@pytest.mark.parametrize(
    ("value", "said"),
    [("Bearer wrong-one", "HTTP 401"), ("Bearer ${UNSET}", "needs UNSET"), ("Bearer wrong-one\\nX: 1", "line break")],
)
def test_a_header_that_fails_is_explained_without_its_value(assistant, guarded, value, said):
    assistant.configure(f'{guarded}headers.Authorization = "{value}"')
    ran = assistant.run("ask", "Hi")
    assert (ran.code, "web is left out" in ran.err, said in ran.err, "wrong-one" in ran.err) == (0, True, True, False)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("url = 'http://tickets.invalid/mcp'\nheaders.Authorization = 'x'", "https"),
        ("command = 'true'\nheaders.Authorization = 'x'", "use env"),
        ("url = 'https://tickets.invalid/mcp'\nheaders.'Authorization: Bearer' = 'x'", "no valid name"),
    ],
)
def test_headers_that_must_not_be_sent_are_refused_with_the_settings(tmp_path, table, said):
    with pytest.raises(UsageError, match=said):
        parse_config(f"[[mcp_servers]]\nname = 'web'\n{table}", tmp_path / "config.toml")
