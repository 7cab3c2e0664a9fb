"""`ask` and `agent`: one request, worked on until a verdict, and an exit code."""

import os
import select
import stat
import sys
from collections.abc import Sequence
from dataclasses import asdict
from textwrap import indent

from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import MAX_TEXT_BYTES, decode_unless_binary
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.llm.backend import ModelError
from self_agent.assembly import one_conversation
from self_agent.checks import checks_named_in
from self_agent.context import AssistantContext
from self_agent.goal import COMPLETE, FAILED, GoalOutcome, Pursuit
from self_agent.screen import ChatScreen

REFLECT_FROM_ROUNDS = 3


def ask(context: AssistantContext, question: str, *, resume: bool | str, as_json: bool) -> int:
    piped = piped_input()
    if not (question or piped.strip()):
        raise UsageError("There is no question.", 'Write `self-agent ask "..."`, or pipe one in.')
    text = ""
    if not question:  # One piped line is a question. More is a document, so it is logged as quoted and not as said.
        text, piped = piped.strip(), ""
        question = indent(text, "> ") if len(text.splitlines()) > 1 else text
    with one_conversation(context, ChatScreen(quiet=as_json), "ask", resume) as conversation:
        answer = conversation.turn(question, text, piped)
        conversation.end(thorough=False)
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


def agent(
    context: AssistantContext, goal: str, checks: Sequence[str], max_rounds: int, *, resume: bool | str, as_json: bool
) -> int:
    if not (goal or resume):
        raise UsageError("There is no goal.", 'Write `self-agent agent "GOAL"`.')
    if not all(check.strip() for check in checks):
        raise UsageError("--check is empty.", 'Give a command, as in --check "pytest -q".')
    try:
        code = _work(context, goal, checks, max_rounds, resume=resume, as_json=as_json)
    except ModelError as error:
        say(f"Error: {error}")
        code = error.exit_code
    if not as_json:
        show(FAILED if code else COMPLETE)
    return code


def _work(
    context: AssistantContext, goal: str, checks: Sequence[str], max_rounds: int, *, resume: bool | str, as_json: bool
) -> int:
    screen, outcome, code = ChatScreen(quiet=as_json or not sys.stdout.isatty()), GoalOutcome(), 1
    with one_conversation(context, screen, "agent", resume) as conversation:
        transcript = conversation.transcript
        if goal:
            files = conversation.prompts.render("files", names=conversation.toolbox.overview())
            conversation.window.admit(text := f"{files}\n\n{conversation.prompts.render('goal', goal=goal)}".strip())
            transcript.note(goal=goal, checks=[], tests=dict.fromkeys(checks_named_in(goal), True), failed_command="")
            conversation.begin(goal, text)
        elif goal := transcript.state.goal:
            screen.notice(f"Resumed: {goal}")
            conversation.recall = conversation.memory.recall(goal)
            conversation.nudge("go-on")
            conversation.toolbox.edits.begin_turn(transcript.entries[-1].number, goal)
        else:
            raise UsageError("There is no agent run to resume in this folder.", "Give a goal.")
        if checks:
            transcript.note(checks=list(checks))
        try:
            Pursuit(conversation, outcome, max_rounds).run()
        except AgentError as error:
            outcome.stopped, code = f"{error} `self-agent agent --resume` goes on.", error.exit_code
        except KeyboardInterrupt:
            outcome.stopped, code = "Stopped. `self-agent agent --resume` goes on.", 130
        if outcome.answer and not screen.drawn and not as_json:
            show(outcome.answer)
        screen.notice(f"{outcome.stopped} {outcome.account}".strip())
        if as_json:
            show_json({"result": outcome.marker, **asdict(outcome), "log": str(transcript.path)})
        if code == 130:
            conversation.leave_summary(by_model=False)
        elif outcome.complete:
            conversation.end(thorough=outcome.rounds >= REFLECT_FROM_ROUNDS)
        else:
            conversation.end(thorough=False, failure=f"The goal was not reached. {outcome.stopped}".strip())
    return 0 if outcome.complete else code
