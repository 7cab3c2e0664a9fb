import socket
import subprocess
import sys
from pathlib import Path

from tests.assistant.driver import call

SERVER = str(Path(__file__).with_name("mcp_server.py"))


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


def test_a_server_on_http_that_dies_does_not_end_the_chat(assistant):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server = subprocess.Popen([sys.executable, SERVER, str(listener.fileno())], pass_fds=[listener.fileno()])
    try:
        assistant.configure(f"[[mcp_servers]]\nname = 'web'\nurl = '{url}'", allow=["web__*"])
        added, *failed = assistant.use(call("web__add", a=2, b=3), call("web__die"), call("web__add", a=1, b=1))
        assert added == "5"
        assert all("web failed" in result for result in failed)
        ran = assistant.run("ask", "Hi")
        assert (ran.code, "web is left out" in ran.err) == (0, True)
    finally:
        server.kill()
        server.wait()
