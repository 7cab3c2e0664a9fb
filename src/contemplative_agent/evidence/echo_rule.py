"""A rule against the habits that `echo` found, for a person to decide on."""

from typing import Any

from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Proposal

_PATH = "rules/answer-in-their-words.md"
# It names no habit: a word in every prompt is used more, even after "avoid", and echoed words may come from outside.
_RULE = """# Answer in Their Words

Take your key words from the text you are answering, and say the rest in plain, everyday language. Your own values and \
skills tell you how to think; leave their vocabulary out of what you write. Begin with a concrete detail of the case.
"""


def stage_rule(workspace: Workspace, found: dict[str, Any]) -> tuple[str | None, str]:
    """The id of the rule that now waits, if one does, and what to tell the person."""
    if not (habits := found["phrases"] + found["openers"]):
        return None, "No habit was found, so no rule was staged."
    gate = Gate(workspace)
    with workspace.db.transaction():
        if waiting := [p.id for p in gate.waiting() if any(edit.path == _PATH for edit in p.edits)]:
            return waiting[0], f"A corrective rule already waits: `contemplative-agent inbox show {waiting[0]}`."
        if gate.history.current(_PATH) is not None:
            return None, f"{_PATH} is already adopted. If a habit persists, reword the value files that hold it."
        top = habits[0]
        shares = f"{top['own_share']:.0%} of own texts and {top['their_share']:.0%} of others'"
        named = ", ".join(f'"{one_line(habit["phrase"], 40)}"' for habit in habits[:5])
        why = f"From {found['first']} to {found['last']} the agent overused {named}."
        proposal = Proposal(
            kind="rule",
            title=f'New rule against echo: "{one_line(top["phrase"], 40)}" is in {shares}',
            command="report --echo --stage",
            created_at=workspace.clock.now(),
            edits=(Edit.of(_PATH, None, _RULE),),
            evidence={"why": f"{why} The rule names none, since a word in a prompt gets used.", "echo": habits},
        )
        gate.stage(proposal)
    return proposal.id, f"A corrective rule waits for you: `contemplative-agent inbox show {proposal.id}`."
