"""The calls that write a draft. Their prompts hold only values, outside text and a subject that the owner gave."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import whole_sentences
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt, fit
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.untrusted import WRAPPER_ECHOES, neutralise
from contemplative_agent.social.editing import edited, editing_prompt
from contemplative_agent.social.form import without_label
from contemplative_agent.social.judge import SHORTER_CHARS, WHOLE_CHARS, Judge
from contemplative_agent.social.language import language_of, with_language
from contemplative_agent.social.outbox import Entry, Outbox, Voice
from contemplative_agent.social.skills import SkillChooser
from contemplative_agent.values.documents import Document, Values

CONTEXT_CHARS = 1_500
_NOTE_TOKENS = 200
# After its answer a small model may add a marker such as [SILENT] or [END].
# A tag ends the answer only on a new line: within a sentence it would leave half of one to be sent.
_AFTER_THE_ANSWER = (*(f"\n{echo}" if echo.startswith("<") else echo for echo in WRAPPER_ECHOES), "\n\n[")
_TITLED_CHARS = 800  # a title comes from the opening of its post


@dataclass(frozen=True)
class _Variant:
    """One way to put a situation before the model."""

    skills: tuple[Document, ...]
    situation: str
    shed: str


class Writer:
    def __init__(
        self, workspace: Workspace, mind: Mind, values: Values, chooser: SkillChooser, judge: Judge, secrets: Secrets
    ) -> None:
        self._settings = workspace.settings
        self._outbox = Outbox(workspace)
        self._mind = mind
        self._values = values
        self._chooser = chooser
        self._judge = judge
        self._secrets = secrets

    def write(self, entry: Entry) -> Entry:
        """Choose skills, look for bait, write the note and the text, and edit it. What is written is saved at once."""
        if entry.action.text:
            return entry
        if entry.skills is None:
            situation = entry.subject or "\n\n".join(voice.text for voice in (*entry.thread[-1:], *entry.posts))
            entry = self._outbox.update(entry, skills=self._chooser.choose(entry.id, entry.key, situation))
        model, variants = self._mind.model, self._variants(entry)
        task = "write-suggested" if entry.subject else f"write-{entry.action.kind}"
        forms = [self._form(variant, task) for variant in variants]
        form, _ = fit(forms, self._settings.answer_tokens, model.backend.context_tokens())
        variant = variants[forms.index(form)]
        # The prompts from here on differ only in their last lines, so the server reads the rest once.
        if entry.action.kind != "post" and self._judge.reads_as_bait(form.system, variant.situation):
            return self._outbox.update(entry, state="blocked", reason="bait")
        if entry.note is None:
            entry = self._outbox.update(entry, note=self._note(self._form(variant, "note")))
        used = {document.path: document.hash for document in (*self._values.core, *variant.skills)}
        text = entry.unedited or self._draft(entry, form)
        editing = editing_prompt(self._mind.prompts, self._values.rules, variant.skills, variant.situation, text)
        if editing and not self._secrets.found_in(text):
            entry = self._outbox.update(entry, unedited=text)
            text = edited(model, editing, text, self._settings.answer_tokens)
        if self._secrets.found_in(text):  # blocked before it is stored
            return self._outbox.update(entry, state="blocked", reason="secret", values=used)
        return self._outbox.update(entry, action=replace(entry.action, text=text), values=used, unedited="")

    def _draft(self, entry: Entry, form: Prompt) -> str:
        answered = () if entry.action.kind == "post" else (*entry.posts, *entry.thread)[-1:]
        language = language_of(self._mind, form.system, "".join(voice.text for voice in answered))
        text = self._mind.model.text(
            entry.action.kind,
            [with_language(self._mind, form, language)],
            max_tokens=self._settings.answer_tokens,
            temperature=self._settings.temperature,
            stop=_AFTER_THE_ANSWER,
        )
        return text if self._secrets.found_in(text) else without_label(text, entry.action.author)

    def _variants(self, entry: Entry) -> list[_Variant]:
        """What is shed, in order: the earlier thread, skills by halves, then the length of the outside text."""
        library = {skill.path: skill for skill in self._values.skills}
        skills = tuple(library[path] for path in entry.skills or () if path in library)
        variants = [_Variant(skills, self._situation(entry, WHOLE_CHARS), "")]
        if len(entry.thread) > 1:
            entry = entry.model_copy(update={"thread": entry.thread[-1:]})
            variants.append(_Variant(skills, self._situation(entry, WHOLE_CHARS), "thread"))
        while skills:
            skills = skills[: len(skills) // 2]
            variants.append(_Variant(skills, variants[-1].situation, f"skills_to_{len(skills)}"))
        return variants + [_Variant((), self._situation(entry, n), f"text_to_{n}") for n in SHORTER_CHARS]

    def _situation(self, entry: Entry, limit: int) -> str:
        if entry.subject:  # the owner's own words, and so no outside text
            return neutralise(entry.subject)
        return lay_out(self._mind.wrap, entry.action.kind, entry.posts, entry.thread, limit)

    def _form(self, variant: _Variant, task: str) -> Prompt:
        system = self._values.system_prompt(self._mind.prompts.render("base"), variant.skills)
        return Prompt(system, self._mind.prompts.render(task, situation=variant.situation), variant.shed)

    def _note(self, prompt: Prompt) -> str:
        """Empty unless the owner wants one. A draft can do without."""
        if not self._settings.private_note:
            return ""
        try:
            note = self._mind.model.text("note", [prompt], max_tokens=_NOTE_TOKENS, temperature=0.7, partial=True)
        except BadAnswer:
            return ""
        return self._secrets.redact(whole_sentences(note) or note)

    def title(self, text: str) -> str:
        """For an own post. Empty if the model gives none."""
        shown = self._mind.wrap("Your post", text, _TITLED_CHARS)
        prompts = self._chooser.plain_prompts(self._mind.prompts.render("write-title", post=shown))
        try:
            answer = self._mind.model.text("title", prompts, max_tokens=60, temperature=0.5)
        except BadAnswer:
            return ""
        return re.sub(r"(?i)^\W*title\W*:", "", answer).strip().partition("\n")[0].strip('#*"“” ')


class Wrap(Protocol):
    def __call__(self, label: str, text: str, limit: int, *, complete: bool = True) -> str: ...


def lay_out(wrap: Wrap, kind: str, posts: Sequence[Voice], thread: Sequence[Voice], limit: int) -> str:
    """The text that is answered gets `limit` characters, and each that surrounds it no more than `CONTEXT_CHARS`.
    The seeds of an own post share the room of two.

    No author is named: a small model copies a name as a label, or reports on the author instead of answering.
    """

    def show(label: str, voice: Voice, chars: int) -> str:
        return wrap(label, voice.text, min(chars, limit), complete=voice.complete)

    post_chars = limit if kind == "comment" else 2 * CONTEXT_CHARS // max(2, len(posts))
    parts = [show("Post", voice, post_chars) for voice in posts]
    for voice in thread[:-1]:
        parts.append(show("Your comment" if voice.author == "You" else "Earlier comment", voice, CONTEXT_CHARS))
    parts += [show("Comment addressed to you", voice, limit) for voice in thread[-1:]]
    return "\n\n".join(filter(None, parts))
