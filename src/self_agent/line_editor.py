"""The chat's input line: history, completion of commands and paths, and text of several lines."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent


class _Completer(Completer):
    def __init__(self, commands: Mapping[str, str], cwd: Path) -> None:
        self._commands = commands
        self._paths = PathCompleter(get_paths=lambda: [str(cwd)], expanduser=True)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        for name, purpose in self._commands.items():
            if typed and name.startswith(typed.lower()):
                yield Completion(name, -len(typed), display_meta=purpose)
        if complete_event.completion_requested and (word := document.get_word_before_cursor(WORD=True)):
            is_command = word == typed and word.rfind("/") == 0
            if not is_command:
                yield from self._paths.get_completions(Document(word.removeprefix("@")), complete_event)


def line_editor(home: Path, cwd: Path, commands: Mapping[str, str]) -> Callable[[], str]:
    (history := home / "history").touch(mode=0o600)
    keys = KeyBindings()

    @keys.add("escape", "enter")
    def _new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    session: PromptSession[str] = PromptSession(
        [("bold ansicyan", "> ")],
        history=FileHistory(history),
        auto_suggest=AutoSuggestFromHistory(),
        completer=_Completer(commands, cwd),
        key_bindings=keys,
        prompt_continuation="  ",
    )
    return session.prompt
