"""Naming the language of a post. A small model that is told to use "the language of the post" answers in English."""

import re
from contextlib import suppress
from typing import Any, Literal

from pydantic import create_model

from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question

_NEEDS_NO_ORDER = ("English", "other")
_NAMES = (
    "Chinese Japanese Korean Spanish Portuguese French German Italian Dutch Swedish Polish Czech Russian Ukrainian "
    "Turkish Greek Arabic Persian Hebrew Hindi Thai Vietnamese Danish Norwegian Finnish Hungarian Romanian Bulgarian"
)
LANGUAGE = Question("post-language", (*_NEEDS_NO_ORDER, *_NAMES.split()))
_SHOWN_CHARS = 400
_LATIN = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+")
_LEAST_OTHER = 0.5  # for each Latin letter, since one Chinese character may be a word


def with_language(mind: Mind, prompt: Prompt, language: str) -> Prompt:
    if not language:
        return prompt
    return Prompt(prompt.system, f"{prompt.user}\n\n{mind.prompts.render('write-in', language=language)}", prompt.shed)


def language_of(mind: Mind, system: str, text: str) -> str:
    """Empty for English, and where the model cannot tell. A text in ASCII letters alone costs no call.

    `system` is that of the next call, which the server then need not read again.
    """

    def score(case: Case) -> float:
        named = _named(mind, system, case["text"])
        return float(named == case["language"] if "language" in case else named not in _NEEDS_NO_ORDER)

    if all(c.isascii() for c in _in_main_script(text) if c.isalpha()) or mind.readings.cut(LANGUAGE, score) is None:
        return ""
    with suppress(BadAnswer):
        if (named := _named(mind, system, text)) not in _NEEDS_NO_ORDER:
            return named
    return ""


def _in_main_script(text: str) -> str:
    """The opening, with either its Latin letters or its others. A few borrowed words mislead a small model."""
    opening = text[:_SHOWN_CHARS]
    latin = sum(map(len, _LATIN.findall(opening)))
    if sum(map(str.isalpha, opening)) - latin > _LEAST_OTHER * latin:
        return _LATIN.sub("", opening)
    return "".join(c for c in opening if not c.isalpha() or _LATIN.match(c))


def _named(mind: Mind, system: str, text: str) -> str:
    names: Any = Literal[LANGUAGE.options]
    prompt = Prompt(
        system, mind.prompts.render(LANGUAGE.name, text=mind.wrap("Post", _in_main_script(text), _SHOWN_CHARS))
    )
    answer = mind.model.structured("language", [prompt], create_model("Language", language=(names, ...)), max_tokens=30)
    return str(answer.model_dump()["language"])
