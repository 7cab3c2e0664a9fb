"""MCP servers, through the official SDK. One that is dead costs its own calls and nothing else."""

import asyncio
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

from contemplative_agent.home.files import digest
from contemplative_agent.home.paths import expand
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import count, one_line
from contemplative_agent.llm.chat import ToolSpec
from self_agent.config import McpServer
from self_agent.tools.base import Tool, ToolAction, ToolEnvironment, ToolError

CONNECT_SECONDS = 30.0
CALL_SECONDS = 120.0
MAX_TOOLS = 100


def _shown(part: Any) -> str:
    """One part of a result as text. A link is named, and never followed."""
    if part.type == "resource_link":
        about = (part.title or part.name, part.mime_type, part.description)
        return f"Link: {one_line(str(part.uri), 2000)} ({one_line('; '.join(filter(None, about)), 500)})"
    held = getattr(part, "resource", part)
    return str(getattr(held, "text", f"[{one_line(str(getattr(held, 'uri', part.type)), 2000)} left out]"))


class _Server:
    def __init__(
        self,
        settings: McpServer,
        portal: BlockingPortal,
        place: ToolEnvironment,
        logs: Path,
        environ: Mapping[str, str],
    ) -> None:
        self.name, self._settings, self._portal, self._place = settings.name, settings, portal, place
        self.log = logs / f"mcp-{settings.name}.log"
        self._environ = environ
        self.connect()

    def connect(self) -> None:
        self._status = 0
        """Of the last answer over HTTP, which the SDK's errors leave out."""
        self._ready: Future[tuple[Client, list[Any]]] = Future()
        self._task = self._portal.start_task_soon(self._hold, self._ready)

    def close(self) -> None:
        self._task.cancel()

    def cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._status in (401, 403):
            return f"it refused access (HTTP {self._status}). Check its headers in config.toml."
        said = Secrets(self._settings.keys_in(self._environ)).redact(str(error)[:2000] or repr(error))
        return "it did not answer in time" if isinstance(error, TimeoutError) else one_line(said, 300)

    async def _note_status(self, response: Any) -> None:
        if response.request.method == "POST":
            self._status = response.status_code

    async def _transport(self, stack: AsyncExitStack) -> Any:
        settings, place = self._settings, self._place
        if settings.url:
            http = await stack.enter_async_context(create_mcp_http_client(settings.headers_in(self._environ)))
            http.event_hooks["response"].append(self._note_status)
            return streamable_http_client(settings.url, http_client=http)
        command, *args = (
            str(expand(word, place.environ)) if word.startswith("~/") else word
            for word in (settings.command, *settings.args)
        )
        start = StdioServerParameters(command=command, args=args, env=settings.env, cwd=place.cwd)
        log = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        return stdio_client(start, stack.enter_context(os.fdopen(log, "w")))

    async def _hold(self, ready: "Future[tuple[Client, list[Any]]]") -> None:
        """The SDK's connection has to be opened and closed by one task."""
        try:
            with anyio.fail_after(CONNECT_SECONDS) as limit:
                async with AsyncExitStack() as stack, Client(await self._transport(stack)) as client:
                    page = await client.list_tools()
                    listed = list(page.tools)
                    while page.next_cursor and len(listed) <= MAX_TOOLS:
                        page = await client.list_tools(cursor=page.next_cursor)
                        listed += page.tools
                    limit.deadline = float("inf")
                    ready.set_result((client, listed))
                    await asyncio.Event().wait()
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)

    def tools(self, notice: Callable[[str], None]) -> list[Tool]:
        found, listed = {}, self._ready.result()[1]
        if len(listed) > MAX_TOOLS:
            notice(f"Only the first {count(MAX_TOOLS, 'tool')} of the MCP server {self.name} are offered.")
        for remote in listed[:MAX_TOOLS]:
            name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.name}__{remote.name}")
            if len(name) > 64 or name in found:  # the vendors' limit
                name = f"{name[:55]}_{digest(remote.name)[:8]}"
            spec = ToolSpec(name, one_line(remote.description or "", 1000), {"properties": {}, **remote.input_schema})
            found[name] = Tool(spec, partial(self._prepare, remote.name))
        return list(found.values())

    def _prepare(self, name: str, arguments: Mapping[str, Any]) -> ToolAction:
        subject = json.dumps(arguments, ensure_ascii=False)
        return ToolAction(subject, partial(self._call, name, dict(arguments)), f"It calls the MCP server {self.name}.")

    def _call(self, name: str, arguments: dict[str, Any]) -> str:
        """A failed call is never repeated, since it may have acted. The next one connects anew."""
        if self._task.done():
            self.connect()
        with ExitStack() as stack:
            try:
                call = self._portal.start_task_soon(self._ready.result()[0].call_tool, name, arguments)
                stack.callback(call.cancel)
                result = call.result(CALL_SECONDS)
            except Exception as error:
                if getattr(error, "code", None) not in (-32601, -32602):  # an unknown tool, or bad arguments
                    self.close()
                raise ToolError(f"The MCP server {self.name} failed: {self.cause(error)}") from None
        parts = map(_shown, result.content)
        text = "\n".join(parts) or json.dumps(result.structured_content or "done", ensure_ascii=False)
        if result.is_error:
            raise ToolError(text)
        return text


@contextmanager
def connected(
    settings: Sequence[McpServer],
    place: ToolEnvironment,
    home: Path,
    notice: Callable[[str], None],
    environ: Mapping[str, str] | None = None,
) -> Iterator[list[Tool]]:
    """`environ` fills in the headers. That of `place` has lost the variables that hold keys."""
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # else its tracebacks land in the chat
    logging.getLogger("client").addHandler(logging.NullHandler())
    (logs := home / "logs").mkdir(mode=0o700, exist_ok=True)
    with start_blocking_portal() as portal, ExitStack() as stack:
        servers, tools = [_Server(each, portal, place, logs, environ or place.environ) for each in settings], []
        for server in servers:
            stack.callback(server.close)
        for server in servers:
            try:
                tools += server.tools(notice)
            except Exception as error:
                hint = f" See {server.log}." if server.log.exists() and server.log.stat().st_size else ""
                notice(f"The MCP server {server.name} is left out: {server.cause(error).rstrip('.')}.{hint}")
        yield tools
