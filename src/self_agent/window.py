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
from self_agent.transcript import Transcript, TranscriptEntry

KEPT_TURNS = 4
DEFAULT_ANSWER_TOKENS = 8192
HEADING = "[Context Summary]"


def _cut(text: str, tokens: int) -> str:
    while estimate_tokens(text) > tokens and len(text) > 120:
        text = clip(text, max(100, len(text) * tokens // estimate_tokens(text) - 10))
    return text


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

    def admit(self, text: str) -> None:
        """Before a message is logged, since one that can never be sent would block the conversation."""
        if (needed := estimate_tokens(text)) > self._most * 0.9:
            raise UsageError(
                f"This needs about {needed + self._fixed:,} tokens, and the model's window holds {self.size:,}.",
                "Send less, name a file for it to read in parts, or raise model_limit.",
            )

    def _view(
        self, transcript: Transcript, kept: Sequence[TranscriptEntry], summary: str, recalled: str
    ) -> list[Message]:
        """Recalled text goes with the latest request, so that the server's cache of all before it stays good."""
        latest = next((entry for entry in reversed(transcript.entries) if entry.said), None)
        messages = [Message("user", f"{HEADING}\n{summary}")] if summary else []
        if latest and latest not in kept:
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
        if message_tokens(messages) > self._most and (results := [m for m in messages if m.role == "tool"]):
            others = message_tokens(messages) - sum(estimate_tokens(result.text) for result in results)
            share = max(40, (self._comfortable - others) // len(results))
            messages = [replace(m, text=_cut(m.text, share)) if m.role == "tool" else m for m in messages]
        if (room := self.size - self._fixed - message_tokens(messages)) < MIN_ANSWER_TOKENS:
            raise BadAnswer("The conversation no longer fits the model's window.", "Use /clear, or raise model_limit.")
        allowance = min(self._settings.max_tokens or DEFAULT_ANSWER_TOKENS, room)
        return ChatRequest(self._system, messages, self._tools, allowance, self._settings.temperature)

    def _compact(self, transcript: Transcript, recalled: str) -> None:
        """Keeps the last four turns. If even they cannot be sent, it keeps the latest steps that leave room."""
        recent, longest = transcript.recent, max(32, self._most // 6)
        summary_tokens = estimate_tokens(transcript.state.summary)

        def cost(start: int) -> int:
            return message_tokens(self._view(transcript, recent[start:], "", recalled))

        def allowance(start: int) -> int:
            older = message_tokens([entry.message for entry in recent[:start]]) + summary_tokens
            return max(32, min(older // 5, longest))

        turns = [at for at, entry in enumerate(recent) if entry.said]
        start = turns[-KEPT_TURNS] if len(turns) >= KEPT_TURNS else 0
        if cost(start) + max(allowance(start), summary_tokens) > self._most:
            later = [at for at, entry in enumerate(recent) if at > start and entry.message.role != "tool"] or [start]
            start = next((at for at in later if cost(at) + longest <= self._comfortable * 0.8), later[-1])
        if start:
            self._notice("Summarising the older messages.")
            summary = self._summarise(transcript.state.summary, recent[:start], allowance(start))
            transcript.note(summary=summary, kept_from=recent[start].number)

    def _summarise(self, summary: str, older: Sequence[TranscriptEntry], tokens: int) -> str:
        """In parts, should the window be smaller than the one that the conversation began in."""
        room = self.size - 3 * tokens - 200
        parts: list[list[str]] = [[]]
        left = room
        for line in (_cut(written_out(entry.message), room) for entry in older):
            if (left := left - estimate_tokens(line)) < 0 and parts[-1]:
                parts.append([])
                left = room - estimate_tokens(line)
            parts[-1].append(line)
        for part in parts:
            fields = {"earlier": _cut(summary, 2 * tokens), "conversation": "\n".join(part), "words": tokens // 2}
            prompt = Prompt("", self._prompts.render("summary", **fields))
            written = self._model.text("summary", [prompt], max_tokens=tokens, temperature=0.2, partial=True)
            if not (summary := written.removeprefix(HEADING).strip()):
                raise BadAnswer("The model wrote an empty summary.", "Try again, or use /clear.", reason="empty")
        return summary
