"""MCP servers, through the official SDK. One that is dead costs its own calls and nothing else."""

import asyncio
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from contemplative_agent.home.files import digest
from contemplative_agent.home.paths import expand
from contemplative_agent.home.text import count, one_line
from contemplative_agent.llm.chat import ToolSpec
from self_agent.config import McpServer
from self_agent.tools.base import Tool, ToolAction, ToolEnvironment, ToolError

CONNECT_SECONDS = 30.0
CALL_SECONDS = 120.0
MAX_TOOLS = 100


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return "it did not answer in time" if isinstance(error, TimeoutError) else one_line(str(error) or repr(error), 300)


class _Server:
    def __init__(self, settings: McpServer, portal: BlockingPortal, place: ToolEnvironment, logs: Path) -> None:
        self.name, self._settings, self._portal, self._place = settings.name, settings, portal, place
        self.log = logs / f"mcp-{settings.name}.log"
        self.connect()

    def connect(self) -> None:
        self._ready: Future[tuple[Client, list[Any]]] = Future()
        self._task = self._portal.start_task_soon(self._hold, self._ready)

    def close(self) -> None:
        self._task.cancel()

    async def _hold(self, ready: "Future[tuple[Client, list[Any]]]") -> None:
        """The SDK's connection has to be opened and closed by one task."""
        settings, place = self._settings, self._place
        try:
            with ExitStack() as stack, anyio.fail_after(CONNECT_SECONDS) as limit:
                target: Any = settings.url
                if settings.command:
                    command, *args = (
                        str(expand(word, place.environ)) if word.startswith("~/") else word
                        for word in (settings.command, *settings.args)
                    )
                    start = StdioServerParameters(command=command, args=args, env=settings.env, cwd=place.cwd)
                    log = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
                    target = stdio_client(start, stack.enter_context(os.fdopen(log, "w")))
                async with Client(target) as client:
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
                raise ToolError(f"The MCP server {self.name} failed: {_cause(error)}") from None
        parts = (getattr(getattr(part, "resource", part), "text", f"[{part.type} left out]") for part in result.content)
        text = "\n".join(parts) or json.dumps(result.structured_content or "done", ensure_ascii=False)
        if result.is_error:
            raise ToolError(text)
        return text


@contextmanager
def connected(
    settings: Sequence[McpServer], place: ToolEnvironment, home: Path, notice: Callable[[str], None]
) -> Iterator[list[Tool]]:
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # else its tracebacks land in the chat
    logging.getLogger("client").addHandler(logging.NullHandler())
    (logs := home / "logs").mkdir(mode=0o700, exist_ok=True)
    with start_blocking_portal() as portal, ExitStack() as stack:
        servers, tools = [_Server(each, portal, place, logs) for each in settings], []
        for server in servers:
            stack.callback(server.close)
        for server in servers:
            try:
                tools += server.tools(notice)
            except Exception as error:
                hint = f" See {server.log}." if server.log.exists() and server.log.stat().st_size else ""
                notice(f"The MCP server {server.name} is left out: {_cause(error).rstrip('.')}.{hint}")
        yield tools
