import os
import socket

from contemplative_agent.console.app import create_app
from contemplative_agent.console.guards import Launch
from contemplative_agent.console.site import Site
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.paths import Home
from tests.support.console import running_console, stage


def test_only_the_page_itself_can_read_or_decide(agent, visitor):
    proposal = stage(agent, "I am new.\n")
    page, token = visitor.open(f"inbox/{proposal}"), visitor.link.split("/")[3]
    port = visitor.origin.rsplit(":", 1)[1]
    assert visitor.origin == f"http://127.0.0.1:{port}"

    for path in ("/", "/static/console.css", f"/{token[:-1]}/", f"/{token}x/", "/é/", f"/inbox/{proposal}"):
        assert token not in visitor.open(path, 403).source
    for headers in ({"Host": f"other.example:{port}"}, {"Host": "127.0.0.1"}, {"Origin": "http://other.example"}):
        assert visitor.http.get(visitor.link, headers=headers).status_code == 403
    assert visitor.http.get(visitor.link, headers={"Host": f"localhost:{port}"}).status_code == 200
    for origin in (None, "null", "http://other.example", "http://127.0.0.1", visitor.origin + "0"):
        visitor.submit(page, "approve", status=403, headers={"Origin": origin})
    for csrf in ([], "", "é", token):
        visitor.submit(page, "approve", {"csrf": csrf}, status=403)
    visitor.open(f"inbox/{proposal}/approve", 405)
    assert [item["id"] for item in agent.inbox()] == [proposal]

    for address in (visitor.link, visitor.link + "nothing", visitor.origin):
        headers = visitor.http.get(address).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "same-origin")
    assert not visitor.http.cookies

    with running_console(agent) as second:
        second.open(f"/{token}/", 403)


def test_the_link_that_starts_a_browser_works_once(agent):
    launch = Launch(8000)
    client = create_app(Site(Home(agent.home), {}, agent.home, agent.clock, print), launch).test_client()
    link = launch.single_use_link()
    assert launch.token not in link
    assert client.get(link).location == f"/{launch.token}/"
    assert client.get(link).status_code == 403


def test_the_platform_key_is_never_loaded(agent, monkeypatch):
    seen = []

    def look(site, port):
        with site.open() as workspace:
            seen.extend([workspace.settings.moltbook_api_key, dict(site.environ), dict(os.environ)])
        seen.append(vars(site.secrets()))
        raise AgentError("Seen enough.")

    key = agent.env["MOLTBOOK_API_KEY"]
    (agent.home / ".env").write_text(f"MOLTBOOK_API_KEY={key}\n")
    monkeypatch.setenv("MOLTBOOK_API_KEY", key)
    monkeypatch.setattr("contemplative_agent.console.app.launched", look)
    agent("console", code=1)
    assert seen[0] is None and key not in repr(seen)


def test_a_bad_start_names_its_cure(agent):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in agent("console", "--port", taken.getsockname()[1], code=2).err
    assert "not a port" in agent("console", "--port", 70000, code=2).err
    assert "init" in agent("console", "--home", agent.home / "absent", code=2).err
    assert not (agent.home / "absent").exists()
