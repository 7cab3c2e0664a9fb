"""The calls that write a draft. Their prompts hold values and outside text only."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from pydantic import BaseModel, Field

from contemplative_agent.home.text import one_line, whole_sentences
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable
from contemplative_agent.llm.budget import Prompt, fit
from contemplative_agent.llm.mind import Mind
from contemplative_agent.social.checks import Screen
from contemplative_agent.social.outbox import Entry, Outbox, Voice
from contemplative_agent.social.platform import Post
from contemplative_agent.social.skills import SkillChooser
from contemplative_agent.values.documents import Document, Values

CONTEXT_CHARS = 1_500


class Wrap(Protocol):
    def __call__(self, label: str, text: str, limit: int, *, complete: bool = True) -> str: ...


def lay_out(wrap: Wrap, kind: str, posts: Sequence[Voice], thread: Sequence[Voice], limit: int) -> str:
    """The text that is answered gets `limit` characters, and each that surrounds it no more than `CONTEXT_CHARS`."""

    def show(label: str, voice: Voice, chars: int) -> str:
        text = voice.text and f"{voice.author or 'Someone'} wrote:\n{voice.text}"
        return wrap(label, text, min(chars, limit), complete=voice.complete)

    parts = [show("Post", voice, limit if kind == "comment" else CONTEXT_CHARS) for voice in posts]
    parts += [show("Earlier comment", voice, CONTEXT_CHARS) for voice in thread[:-1]]
    parts += [show("Comment addressed to you", voice, limit) for voice in thread[-1:]]
    return "\n\n".join(filter(None, parts))


JUDGED_CHARS = 560  # a title and the preview that community feeds give, so all posts are judged alike
_ANSWERED_CHARS = 12_000
_NOTE_TOKENS = 200
_TITLE_CHARS = 120
_TITLED_CHARS = 800  # a title comes from the opening of its post
_LABEL = re.compile(r"(?i)\A[#*_ ]{0,8}(?:my |your )?(?:comment|reply|response|post)[*_ ]{0,3}:(?:[*_]{1,3}(?=\s))?\s*")


class Judgment(BaseModel):
    score: int = Field(ge=0, le=10)


@dataclass(frozen=True)
class _Setting:
    """One way to put a situation before the model."""

    skills: tuple[Document, ...]
    situation: str
    shed: str


def _bare(text: str) -> str:
    """Without a leading label, or quotation marks around the whole."""
    text = _LABEL.sub("", text)
    match = re.fullmatch(r"[\"“]([^\"“”]+)[\"”]", text)
    return match[1].strip() if match else text


class Writer:
    def __init__(self, workspace: Workspace, mind: Mind, values: Values, screen: Screen) -> None:
        self._settings = workspace.settings
        self._outbox = Outbox(workspace)
        self._mind = mind
        self._values = values
        self._screen = screen
        self.chooser = SkillChooser(workspace, mind, values)
        self._core = values.system_prompt(mind.prompts.render("base"))

    def check_fit(self) -> None:
        """Raises if the values leave no room for a post and an answer."""
        fit([Prompt(self._core, " " * 2 * JUDGED_CHARS)], 0, self._mind.model.backend.context_tokens())

    def judge(self, post: Post) -> float:
        shown = self._mind.wrap("Post", post.text, JUDGED_CHARS, complete=post.complete)
        user = self._mind.prompts.render("judge", interests=self._settings.interests, post=shown)
        return self._mind.model.structured("judgment", self._plain(user), Judgment, max_tokens=32).score / 10

    def model_answers(self) -> bool:
        """A control: one judgment with no outside text in it."""
        try:
            self.judge(Post("", "", "", self._settings.interests))
        except ModelUnavailable:
            return False
        except BadAnswer:
            pass
        return True

    def write(self, entry: Entry) -> Entry:
        """Choose skills, write the note, then the text. Each is saved at once, and none is made twice."""
        if entry.action.text:
            return entry
        if entry.skills is None:
            situation = "\n\n".join(voice.text for voice in (*entry.thread[-1:], *entry.posts))
            entry = self._outbox.update(entry, skills=self.chooser.choose(entry.id, entry.key, situation))
        model, settings = self._mind.model, self._settings_for(entry)
        forms = [self._form(setting, f"write-{entry.action.kind}") for setting in settings]
        form, _ = fit(forms, self._settings.answer_tokens, model.backend.context_tokens())
        setting = settings[forms.index(form)]
        if entry.note is None:
            # The note and the text differ only in their last lines, so the server reads the rest once.
            entry = self._outbox.update(entry, note=self._note(self._form(setting, "note")))
        text = model.text(
            entry.action.kind,
            [form],
            max_tokens=self._settings.answer_tokens,
            temperature=self._settings.temperature,
        )
        used = {document.path: document.hash for document in (*self._values.core, *setting.skills)}
        if self._screen.secrets.found_in(text):  # blocked before it is stored
            return self._outbox.update(entry, state="blocked", reason="secret", values=used)
        return self._outbox.update(entry, action=replace(entry.action, text=_bare(text)), values=used)

    def _note(self, prompt: Prompt) -> str:
        """A draft can do without one."""
        try:
            note = self._mind.model.text("note", [prompt], max_tokens=_NOTE_TOKENS, temperature=0.7, partial=True)
        except BadAnswer:
            return ""
        return self._screen.secrets.redact(whole_sentences(note) or note)

    def entitle(self, entry: Entry) -> Entry:
        """If the model gives no usable title, the post's first words serve."""
        shown = self._mind.wrap("Your post", entry.action.text, _TITLED_CHARS)
        forms = self._plain(self._mind.prompts.render("write-title", post=shown))
        try:
            answer = self._mind.model.text("title", forms, max_tokens=60, temperature=0.5)
        except BadAnswer:
            answer = ""
        title = re.sub(r"(?i)^\W*title\W*:", "", answer).strip().partition("\n")[0].strip('#*"“” ')
        if self._screen.flaw(title):
            title = re.split(r"(?<=[.!?])\s|\n", entry.action.text)[0].strip("#* ")
        return self._outbox.reword(entry, title=one_line(title, _TITLE_CHARS))

    def _plain(self, user: str) -> list[Prompt]:
        return [Prompt(self.chooser.system, user), Prompt(self._core, user, "skills")]

    def _form(self, setting: _Setting, task: str) -> Prompt:
        system = self._values.system_prompt(self._mind.prompts.render("base"), setting.skills)
        return Prompt(system, self._mind.prompts.render(task, situation=setting.situation), setting.shed)

    def _settings_for(self, entry: Entry) -> list[_Setting]:
        """What is shed, in order: the earlier thread, skills by halves, then the length of the outside text."""
        library = {skill.path: skill for skill in self._values.skills}
        skills = tuple(library[path] for path in entry.skills or () if path in library)
        settings = [_Setting(skills, self._situation(entry, _ANSWERED_CHARS), "")]
        if len(entry.thread) > 1:
            entry = entry.model_copy(update={"thread": entry.thread[-1:]})
            settings.append(_Setting(skills, self._situation(entry, _ANSWERED_CHARS), "thread"))
        while skills:
            skills = skills[: len(skills) // 2]
            settings.append(_Setting(skills, settings[-1].situation, f"skills_to_{len(skills)}"))
        return settings + [_Setting((), self._situation(entry, n), f"text_to_{n}") for n in (4000, 1500, 500)]

    def _situation(self, entry: Entry, limit: int) -> str:
        return lay_out(self._mind.wrap, entry.action.kind, entry.posts, entry.thread, limit)
