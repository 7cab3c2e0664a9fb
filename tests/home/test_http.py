"""The guards on every request, against servers on loopback."""

import gzip
import itertools
import socket
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from contemplative_agent.home import http
from contemplative_agent.home.http import Http, TransportError, is_loopback


@pytest.fixture
def serve():
    """Starts a server that gives one fixed answer. Returns its URL and the headers of each request to it."""
    with ExitStack() as stack:

        def start(body=b"{}", status=200, headers=()):
            seen = []

            class Handler(BaseHTTPRequestHandler):
                def do_GET(self):
                    seen.append(self.headers)
                    self.send_response_only(status)
                    for header in dict(headers).items():
                        self.send_header(*header)
                    self.end_headers()
                    with suppress(ConnectionError):
                        self.wfile.write(body)

            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}", seen

        yield start


def failure(client):
    with pytest.raises(TransportError) as caught:
        client.send("GET", "x")
    return str(caught.value), caught.value.sent


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(serve, status):
    elsewhere, seen = serve()
    url, _ = serve(status=status, headers={"Location": elsewhere})
    assert Http(url, 30).send("GET", "x").status == status
    assert not seen


def test_a_path_cannot_name_another_server(serve):
    (elsewhere, strayed), (url, seen) = serve(), serve()
    address = elsewhere.removeprefix("http://")
    for path in (elsewhere, f"//{address}", f"@{address}", f"../../{address}"):
        Http(url, 30).send("GET", path)
    assert (len(seen), strayed) == (4, [])


@pytest.mark.parametrize(
    ("status", "headers"), [(200, {}), (200, {"Content-Encoding": "gzip"}), (302, {"Location": "/again"})]
)
def test_the_cap_holds_for_plain_compressed_and_redirecting_answers(serve, monkeypatch, status, headers):
    monkeypatch.setattr(http, "MAX_BODY_BYTES", 1 << 20)
    pack = gzip.compress if "Content-Encoding" in headers else bytes
    (fits, _), (over, _) = (serve(pack(b" " * size), status, headers) for size in (1 << 20, (1 << 20) + 1))
    assert len(Http(fits, 30).send("GET", "x").body) == 1 << 20
    assert failure(Http(over, 30)) == ("the answer is over 1 MiB", True)


def test_a_netrc_file_adds_no_password(serve, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login wren password invented")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    url, seen = serve()
    Http(url, 30, may_proxy=True).send("GET", "x")
    Http(url, 30, may_proxy=True).send("GET", "x", headers={"Authorization": "Bearer ours"})
    assert [headers["Authorization"] for headers in seen] == [None, "Bearer ours"]


def test_a_session_on_loopback_uses_no_proxy(agent, serve, monkeypatch):
    proxy, seen = serve()
    for name, value in {"http_proxy": proxy, "all_proxy": proxy, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    agent.add_posts(1)
    agent.cycle()
    assert len(agent.comments("verified")) == 1
    assert not seen


def test_only_a_request_that_never_left_counts_as_unsent(serve):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        assert failure(Http(url, 1)) == ("no connection could be made", False)
        ours.listen()
        assert failure(Http(url, 0.2)) == ("the answer timed out", True)
    cut, _ = serve(b"{}", headers={"Content-Length": "100"})
    assert failure(Http(cut, 30)) == ("the connection broke", True)


@pytest.mark.parametrize("body", [b"<html>", b"\xff", pytest.param(b"[" * 500_000, id="deep")])
def test_a_body_that_is_not_json_parses_to_none(serve, body):
    assert Http(serve(body)[0], 30).send("GET", "x").json() is None


def test_loopback_is_told_from_names_that_resemble_it():
    assert all(map(is_loopback, ["localhost", "127.0.0.1", "127.8.9.1", "::1"]))
    assert not any(map(is_loopback, [None, "", "0.0.0.0", "192.0.2.1", "localhost.test", "127.0.0.1.test"]))


def test_a_stream_gives_whole_lines_and_its_cap_is_for_each(serve, monkeypatch):
    monkeypatch.setattr(http, "MAX_BODY_BYTES", 100_000)
    lines = [b"%d " % n + b"x" * 9000 for n in range(50)]
    url, _ = serve(b"\r\n\n".join(lines))
    with Http(url, 30).stream("GET", "") as stream:
        assert (stream.status, list(stream.lines)) == (200, lines)
    url, _ = serve(b"x" * 300_000)
    with pytest.raises(TransportError, match="is over"), Http(url, 30).stream("GET", "") as stream:
        list(stream.lines)


def test_a_stream_follows_no_redirect(serve):
    elsewhere, seen = serve()
    url, _ = serve(status=307, headers={"Location": elsewhere})
    with Http(url, 30).stream("GET", "") as stream:
        assert (stream.status, seen) == (307, [])


def test_each_line_earns_more_time_and_a_trickle_does_not(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(http, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    assert len(list(http.read_lines([b"line\n"] * 20, 5))) == 20
    for trickle in (b"x", b"\n"):
        with pytest.raises(TransportError, match="timed out"):
            list(http.read_lines([trickle] * 20, 5))
