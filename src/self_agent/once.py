"""`ask` and `agent`: one request, worked on until a verdict, and an exit code."""

import os
import re
import select
import stat
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from textwrap import indent

from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import MAX_TEXT_BYTES, decode_unless_binary
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count
from contemplative_agent.llm.backend import ModelError
from self_agent.assembly import assistant
from self_agent.context import AssistantContext
from self_agent.conversation import Conversation, RepeatCounter, Round
from self_agent.screen import ChatScreen
from self_agent.tools.notes import todo_list

MAX_ROUNDS = 20
REFLECT_FROM_ROUNDS = 3
COMPLETE, FAILED = "[GOAL_COMPLETE]", "[GOAL_FAILED]"
_MARKER = r"[*`]*\[GOAL_(?:COMPLETE|FAILED)\][*`]*"


def ask(context: AssistantContext, question: str, *, resume: bool, as_json: bool) -> int:
    piped = piped_input()
    if not (question or piped.strip()):
        raise UsageError("There is no question.", 'Write `self-agent ask "..."`, or pipe one in.')
    text = ""
    if not question:  # One piped line is a question. More is a document, so it is logged as quoted and not as said.
        text, piped = piped.strip(), ""
        question = indent(text, "> ") if len(text.splitlines()) > 1 else text
    with assistant(context, ChatScreen(quiet=as_json)) as opened, opened(resume=resume) as conversation:
        answer = conversation.turn(question, text, piped)
    if as_json:
        show_json({"answer": answer, "log": str(conversation.transcript.path)})
    return 0


def piped_input() -> str:
    """From a pipe or a file. A terminal, or a socket that a scheduler left open, is not waited for."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, ValueError, AttributeError):
        return ""
    if not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode)):
        return ""
    if not select.select([sys.stdin], [], [], 3)[0]:
        if stat.S_ISSOCK(mode):
            return ""
        say("Waiting for the piped input to end. If there is none, add </dev/null.")
    if len(data := sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)) > MAX_TEXT_BYTES:
        raise UsageError(f"The piped input is over the limit of {MAX_TEXT_BYTES:,} bytes.", "Send a part of it.")
    if (text := decode_unless_binary(data)) is None:
        raise UsageError("The piped input is not text.", "Convert it first.")
    return text.replace("\r\n", "\n").strip("\n")


@dataclass
class GoalOutcome:
    complete: bool = False
    answer: str = ""
    stopped: str = ""
    """Why the program ended the run, if the model did not."""
    rounds: int = 0
    changed: list[str] = field(default_factory=list)
    not_done: int = 0
    """Calls that were refused or failed."""

    @property
    def marker(self) -> str:
        return COMPLETE if self.complete else FAILED

    @property
    def account(self) -> str:
        """What really happened, whatever the model says."""
        files = f"wrote {', '.join(self.changed)}" if self.changed else "no write or edit"
        faults = f"; {count(self.not_done, 'call')} refused or failed" if self.not_done else ""
        return f"{count(self.rounds, 'round')}; {files}{faults}."


def agent(context: AssistantContext, goal: str, *, resume: bool, as_json: bool) -> int:
    if not (goal or resume):
        raise UsageError("There is no goal.", 'Write `self-agent agent "GOAL"`.')
    try:
        code = _work(context, goal, resume=resume, as_json=as_json)
    except ModelError as error:
        say(f"Error: {error}")
        code = error.exit_code
    if not as_json:
        show(FAILED if code else COMPLETE)
    return code


def _work(context: AssistantContext, goal: str, *, resume: bool, as_json: bool) -> int:
    screen, outcome, code = ChatScreen(quiet=as_json or not sys.stdout.isatty()), GoalOutcome(), 1
    with assistant(context, screen) as opened, opened(resume=resume, goal=True) as conversation:
        transcript = conversation.transcript
        if goal:
            conversation.window.admit(text := conversation.prompts.render("goal", goal=goal))
            transcript.note(goal=goal)
            conversation.begin(goal, text)
        elif goal := transcript.state.goal:
            screen.notice(f"Resumed: {goal}")
            conversation.recall = conversation.memory.recall(goal)
            conversation.nudge("go-on")
        else:
            raise UsageError("There is no agent run to resume in this folder.", "Give a goal.")
        try:
            pursue(conversation, outcome)
        except AgentError as error:
            outcome.stopped, code = f"{error} `self-agent agent --resume` goes on.", error.exit_code
        except KeyboardInterrupt:
            outcome.stopped, code = "Stopped. `self-agent agent --resume` goes on.", 130
        if outcome.answer and not screen.drawn and not as_json:
            show(outcome.answer)
        screen.notice(f"{outcome.stopped} {outcome.account}".strip())
        if as_json:
            show_json({"result": outcome.marker, **asdict(outcome), "log": str(transcript.path)})
        if outcome.rounds >= REFLECT_FROM_ROUNDS and code != 130:
            conversation.reflector.start(after_turns=0)
            with suppress(KeyboardInterrupt):
                conversation.await_reflection()
    return 0 if outcome.complete else code


def pursue(conversation: Conversation, outcome: GoalOutcome) -> None:
    """Fills in `outcome` as it goes, so that it is true even after a fault."""
    repeats, screen = RepeatCounter(), conversation.screen
    rounds: list[Round] = []
    unchecked: set[str] = set()
    unchanged: set[str] = set()
    asked_to_verify = acted = False
    while outcome.rounds < MAX_ROUNDS:
        outcome.rounds += 1
        rounds.append(done := conversation.round(hide=_MARKER))
        outcome.answer = re.sub(_MARKER, "", done.text).strip() or outcome.answer
        for result in done.results:
            if not result.ok:
                outcome.not_done += 1
            if result.call.name in ("write", "edit") and result.ok:
                if result.status == "needless":
                    continue
                outcome.changed = list(dict.fromkeys([*outcome.changed, result.subject]))
                unchecked.add(result.subject)
                unchanged.clear()
            elif result.call.name in ("write", "edit") and result.status != "redirected":
                unchanged.add(str((result.call.arguments or {}).get("path", "a file")))
            elif result.ok and result.outside:
                unchecked.clear()
                acted = acted or result.call.name not in ("read", "grep", "glob", "git")
        said = None if done.results else verdict(done.text)
        doubts = {
            "changed": ", ".join(sorted(unchecked)),
            "unchanged": ", ".join(sorted(unchanged)),
            "todos": todo_list(conversation.transcript, only_open=True),
        }
        if said and any(doubts.values()) and not asked_to_verify and outcome.rounds < MAX_ROUNDS - 1:
            asked_to_verify = True
            screen.notice("Verifying.")
            conversation.nudge("verify", **doubts)
            continue
        if said and unchanged and not outcome.changed and not acted:
            outcome.stopped = f"It claims success, but its change to {doubts['unchanged']} was never made."
            break
        if said is not None:
            outcome.complete = said
            break
        if not screen.drawn and done.text:
            screen.notice(re.sub(_MARKER, "", done.text))
        if repeats.add(done) >= RepeatCounter.STOP:
            outcome.stopped = "It was going in circles."
            break
        if repeats.stale == RepeatCounter.WARN:
            screen.notice("It is going in circles, and is told so.")
            conversation.nudge("circles")
        if not done.results or repeats.stale == RepeatCounter.WARN:
            conversation.nudge("go-on")
    else:
        outcome.stopped = f"It reached the limit of {MAX_ROUNDS} rounds."
    conversation.settle(rounds)


def verdict(text: str) -> bool | None:
    """A marker counts at the start or end of a line. Within a sentence, or beside the other, it is only mentioned."""
    for line in reversed(text.splitlines()):
        if (COMPLETE in line) != (FAILED in line) and re.search(rf"^\W*{_MARKER}|{_MARKER}\W*$", line):
            return COMPLETE in line
    return None
