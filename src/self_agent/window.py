"""Fitting a conversation into the model's window, by summarising its older part."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from contemplative_agent.home.errors import UsageError
from contemplative_agent.llm.backend import BadAnswer, ModelError
from contemplative_agent.llm.budget import (
    MIN_ANSWER_TOKENS,
    Prompt,
    estimate_tokens,
    message_tokens,
    preamble_tokens,
    written_out,
)
from contemplative_agent.llm.chat import ChatRequest, Message, ToolSpec
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import Prompts
from self_agent.config import ProviderSettings
from self_agent.tools.base import clip
from self_agent.tools.notes import todo_list
from self_agent.transcript import Transcript, TranscriptEntry

KEPT_TURNS = 4
DEFAULT_ANSWER_TOKENS = 8192
HEADING = "[Context Summary]"
_FULL_AFTER_SUMMARY = 0.8
"""Of the room below the headroom. If more were kept, the next turn would need another summary."""


def cut_to(text: str, tokens: int) -> str:
    while estimate_tokens(text) > tokens and len(text) > 120:
        text = clip(text, max(100, len(text) * tokens // estimate_tokens(text) - 10))
    return text


def _fair_share(sizes: Sequence[int], room: int) -> int:
    """The size to which the larger ones must be cut, so that all fit."""
    for at, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - at) > room:
            return max(40, room // (len(sizes) - at))
        room -= size
    return max(sizes)


class ContextWindow:
    def __init__(
        self,
        model: Model,
        settings: ProviderSettings,
        prompts: Prompts,
        system: str,
        tools: Sequence[ToolSpec],
        notice: Callable[[str], None],
    ) -> None:
        self._model, self._settings, self._prompts, self._notice = model, settings, prompts, notice
        self._system, self._tools = system, tools
        self.size = model.backend.context_tokens()
        self._fixed = preamble_tokens(system, tools)
        self._comfortable = int(self.size * (1 - settings.headroom)) - self._fixed
        self._most = self.size - MIN_ANSWER_TOKENS - self._fixed
        self._longest_summary = max(32, self._comfortable // 6)

    def admit(self, text: str) -> None:
        """Before a message is logged, since one that can never be sent would block the conversation."""
        if (needed := estimate_tokens(text)) > self._most * 0.9:
            raise UsageError(
                f"This needs about {needed + self._fixed:,} tokens, and the model's window holds {self.size:,}.",
                "Send less, name a file for it to read in parts, or raise model_limit.",
            )

    def _view(
        self, transcript: Transcript, kept: Sequence[TranscriptEntry], summary: str, recalled: str, in_turn: bool = True
    ) -> list[Message]:
        """Recalled text goes with the latest request, so that the server's cache of all before it stays good."""
        latest = next((entry for entry in reversed(transcript.entries) if entry.said), None)
        todos = f"\n\nOpen to-dos:\n{transcript.state.left_open}" if transcript.state.left_open else ""
        messages = [Message("user", f"{HEADING}\n{summary}{todos}")] if summary else []
        if in_turn and latest and latest not in kept:
            kept = [latest, *kept]
        for entry in kept:
            message = entry.message
            if entry is latest:
                text = self._prompts.render("turn", recalled=recalled, text=message.text, piped="")
                message = replace(message, text=text)
            if messages and messages[-1].role == message.role == "user":  # some templates insist on taking turns
                message = Message("user", f"{messages.pop().text}\n\n{message.text}")
            messages.append(message)
        return messages

    def used(self, transcript: Transcript) -> int:
        """Between turns, so without a request that the summary covers: that is repeated only until the next."""
        view = self._view(transcript, transcript.recent, transcript.state.summary, "", in_turn=False)
        return self._fixed + message_tokens(view)

    def request(self, transcript: Transcript, recalled: str) -> ChatRequest:
        def view() -> list[Message]:
            return self._view(transcript, transcript.recent, transcript.state.summary, recalled)

        if message_tokens(view()) > self._comfortable:
            try:
                self._compact(transcript, recalled)
            except ModelError as error:
                if message_tokens(view()) > self._most:
                    raise
                self._notice(f"The summary failed, and will be tried again. {error}")
        if message_tokens(view()) > self._most and recalled:
            self._notice("Memories and skills are left out, for want of room.")
            recalled = ""
        messages = view()
        if message_tokens(messages) > self._comfortable and (results := [m for m in messages if m.role == "tool"]):
            others = message_tokens(messages) - sum(estimate_tokens(result.text) for result in results)
            share = _fair_share([estimate_tokens(result.text) for result in results], self._comfortable - others)
            messages = [replace(m, text=cut_to(m.text, share)) if m.role == "tool" else m for m in messages]
        if (room := self.size - self._fixed - message_tokens(messages)) < MIN_ANSWER_TOKENS:
            raise BadAnswer("The conversation no longer fits the model's window.", "Use /clear, or raise model_limit.")
        allowance = min(self._settings.max_tokens or DEFAULT_ANSWER_TOKENS, room)
        return ChatRequest(self._system, messages, self._tools, allowance, self._settings.temperature)

    def _compact(self, transcript: Transcript, recalled: str) -> None:
        """Keeps the last four turns. If they leave too little room to go on, it keeps the latest steps that do."""
        recent, longest = transcript.recent, self._longest_summary
        summary_tokens = estimate_tokens(transcript.state.summary)

        def cost(start: int) -> int:
            return message_tokens(self._view(transcript, recent[start:], "", recalled))

        def allowance(start: int) -> int:
            older = message_tokens([entry.message for entry in recent[:start]]) + summary_tokens
            return max(32, min(older // 5, longest))

        turns = [at for at, entry in enumerate(recent) if entry.said]
        start = turns[-KEPT_TURNS] if len(turns) >= KEPT_TURNS else 0
        if cost(start) + max(allowance(start), summary_tokens) > self._comfortable * _FULL_AFTER_SUMMARY:
            later = [at for at, entry in enumerate(recent) if at > start and entry.message.role != "tool"] or [start]
            start = next((at for at in later if cost(at) + longest <= self._comfortable * 0.6), later[-1])
        if start:
            self._notice("Summarising the older messages.")
            self._replace(transcript, recent[:start], allowance(start))

    def compact_all(self, transcript: Transcript, focus: str) -> bool:
        """At the user's wish. `focus` says what the summary is to keep. False if there is nothing to summarise."""
        if recent := transcript.recent:
            tokens = min(max(128, (self.used(transcript) - self._fixed) // 4), self._longest_summary)
            wish = TranscriptEntry(recent[-1].number, Message("user", f"What matters from here on: {focus}"))
            self._replace(transcript, [*recent, wish] if focus else recent, tokens)
        return bool(recent)

    def _replace(self, transcript: Transcript, older: Sequence[TranscriptEntry], tokens: int) -> None:
        summary = self._summarise(transcript.state.summary, older, tokens)
        left_open = cut_to(todo_list(transcript, only_open=True), self._longest_summary)
        transcript.note(summary=summary, kept_from=older[-1].number + 1, left_open=left_open)

    def _summarise(self, summary: str, older: Sequence[TranscriptEntry], tokens: int) -> str:
        """In parts, should the window be smaller than the one that the conversation began in."""
        room = self.size - 3 * tokens - 200
        parts: list[list[str]] = [[]]
        left = room
        for line in (cut_to(written_out(entry.message), room) for entry in older):
            if (left := left - estimate_tokens(line)) < 0 and parts[-1]:
                parts.append([])
                left = room - estimate_tokens(line)
            parts[-1].append(line)
        for part in parts:
            fields = {"earlier": cut_to(summary, 2 * tokens), "conversation": "\n".join(part), "words": tokens // 2}
            prompt = Prompt("", self._prompts.render("summary", **fields))
            written = self._model.text("summary", [prompt], max_tokens=tokens, temperature=0.2, partial=True)
            if not (summary := written.removeprefix(HEADING).strip()):
                raise BadAnswer("The model wrote an empty summary.", "Try again, or use /clear.", reason="empty")
        return summary
