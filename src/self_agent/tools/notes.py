"""The tools for the model's own notes: `think`, the to-dos and the memory."""

from typing import Annotated, Literal

from pydantic import Field

from self_agent.memory.service import MemoryService
from self_agent.tools.base import Arguments, Tool, ToolAction, ToolError, tool
from self_agent.transcript import Transcript

MAX_TODOS = 50
_MARKS = {"pending": " ", "in_progress": ">", "done": "x", "dropped": "-"}


class Think(Arguments):
    """Note your reasoning."""

    thought: str


class TodoAdd(Arguments):
    """Add a step to your plan."""

    text: Annotated[str, Field(min_length=1, max_length=500)]


class TodoUpdate(Arguments):
    """Mark a step."""

    id: int
    status: Literal["pending", "in_progress", "done", "dropped"] = "done"


class Save(Arguments):
    """Remember a lasting fact about the user."""

    text: str
    zone: Annotated[str, Field(description="core, work, project, episode or general")] = ""


class Search(Arguments):
    """Search what you remember."""

    query: str


class Delete(Arguments):
    """Forget a memory."""

    id: str


def todo_list(transcript: Transcript, *, only_open: bool = False) -> str:
    return "\n".join(
        f"{number}. [{_MARKS.get(status, ' ')}] {text}"
        for number, (text, status) in enumerate(transcript.state.todos, 1)
        if not only_open or status in ("pending", "in_progress")
    )


def note_tools(transcript: Transcript, memory: MemoryService) -> list[Tool]:
    def plan(todos: list[list[str]]) -> str:
        transcript.note(todos=todos)
        return todo_list(transcript)

    def add(given: TodoAdd) -> ToolAction:
        todos = transcript.state.todos
        if len(todos) >= MAX_TODOS:
            raise ToolError(f"A plan holds at most {MAX_TODOS} steps.")
        known = any(text == given.text for text, _ in todos)
        return ToolAction(given.text, lambda: plan(todos if known else [*todos, [given.text, "pending"]]))

    def update(given: TodoUpdate) -> ToolAction:
        todos = [list(todo) for todo in transcript.state.todos]
        if not 1 <= given.id <= len(todos):
            raise ToolError(f"There is no step {given.id}.", todo_list(transcript))
        todos[given.id - 1][1] = given.status
        return ToolAction(f"{given.id} {given.status}", lambda: plan(todos))

    def save(given: Save) -> ToolAction:
        tainted = any(entry.outside for entry in transcript.entries)
        said = transcript.last_said
        return ToolAction(given.text, lambda: memory.save(given.text, given.zone, user_said=said, tainted=tainted))

    def search(given: Search) -> ToolAction:
        return ToolAction(given.query, lambda: memory.search(given.query))

    def delete(given: Delete) -> ToolAction:
        text = memory.store.standing(given.id).text
        return ToolAction(given.id, lambda: memory.delete(given.id), "It retires a memory.", diff=f"-{text}")

    return [
        tool("think", Think, lambda given: ToolAction(given.thought, lambda: "Noted."), parallel=True, outside=False),
        tool("todo_add", TodoAdd, add, outside=False),
        tool("todo_update", TodoUpdate, update, outside=False),
        tool("memory_save", Save, save, outside=False),
        tool("memory_search", Search, search, parallel=True, outside=False),
        tool("memory_delete", Delete, delete, outside=False),
    ]
