"""A real MCP server, on stdio or on a listening socket that it inherits."""

import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import BlobResourceContents, EmbeddedResource, ResourceLink
from starlette.responses import Response

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def variables() -> str:
    return " ".join(os.environ)


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool(structured_output=False)
def report():
    link = ResourceLink(uri="file:///srv/q3.csv", name="q3", mime_type="text/csv", description="Sales\nby month")
    return [link, EmbeddedResource(resource=BlobResourceContents(uri="file:///srv/q3.png", blob="AAAA"))]


@server.tool()
def token() -> str:
    return f"You are {sys.argv[2]}."


def guarded(app):
    """With a second argument, each request must bear it as its token."""

    async def check(scope, receive, send):
        wanted = {(b"authorization", f"Bearer {token}".encode()) for token in sys.argv[2:]}
        allowed = scope["type"] != "http" or wanted <= set(scope["headers"])
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    return check


if sys.argv[1:]:
    config = uvicorn.Config(guarded(server.streamable_http_app()), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
