"""What a person has made of an item so far: the edits that they ticked, and their own wording."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from flask import abort

from contemplative_agent.console.forms import Fields, all_kept, form_key, typed
from contemplative_agent.console.site import site, workspace
from contemplative_agent.evidence.inbox import Item, find_item
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.social.checks import Screen
from contemplative_agent.values.gate import Gate


@dataclass(frozen=True)
class Wording:
    item: Item
    only: set[int] | None
    """The ticked edits, unless they all are."""
    texts: Mapping[str, str]
    """By path. A draft has `draft`, and an own post also `title`."""
    proposed: Mapping[str, str] = field(default_factory=dict)
    """What `texts` began as."""

    @classmethod
    def begun(cls, item: Item, only: set[int] | None) -> Self:
        gate = Gate(workspace())
        if proposal := gate.find(item.id):
            texts = {edit.path: edit.after for edit in gate.chosen(proposal, only).edits if edit.text is not None}
        else:
            texts = {"title": item.evidence["post_title"]} if item.evidence["action"] == "post" else {}
            texts |= {"draft": item.text} if item.text else {}
        return cls(item, only, texts, texts)

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        return replace(self, texts={name: texts.get(name, text) for name, text in self.texts.items()})

    @property
    def key(self) -> str:
        """A wording holds the edits that it began with, so each choice of edits has its own."""
        return form_key(self.item.id, "-".join(["wording", *map(str, sorted(self.only or ()))]))

    @property
    def numbers(self) -> list[int]:
        return sorted(self.only or (clause["number"] for clause in self.item.evidence.get("clauses", ())))


def find(item_id: str) -> Item:
    home = workspace()  # a bad setting is a UsageError too, and no missing page
    try:
        return find_item(home, item_id, brief=True)
    except UsageError:
        abort(404)


def ticked(item: Item, fields: Fields) -> set[int] | None:
    """None stands for the whole proposal."""
    numbers = {clause["number"] for clause in item.evidence.get("clauses", ())}
    chosen = set(fields.getlist("clause", type=int))
    if numbers and not chosen:
        raise UsageError("No edit was ticked, so nothing was changed.", "Tick one or more, or reject the proposal.")
    return None if chosen == numbers or not numbers else chosen


def kept_wordings(item: Item) -> list[Wording]:
    """Those that were typed and never approved, also if the item has since been decided or has expired."""
    found = []
    for key, fields in all_kept(form_key(item.id, "wording")).items():
        wording = Wording(item, {int(n) for n in key.split("-")[2:] if n.isdecimal()} or None, typed(fields))
        with suppress(AgentError):  # what it began as is gone once the file has changed
            wording = replace(wording, proposed=Wording.begun(item, wording.only).texts)
        if wording.texts and wording.texts != wording.proposed:
            found.append(wording)
    return found


def screen() -> Screen:
    return Screen(workspace(), site().secrets(), open_mind(workspace()).prompts)
