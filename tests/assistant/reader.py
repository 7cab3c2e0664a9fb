"""A scripted reader of meaning, which gets every known answer right and the rest as a test tells it."""

from functools import cached_property
from importlib.resources import files

PROMPTS = files("self_agent.memory") / "prompts"
YES_AND_NO = {
    "kind": ("fact", "now"),
    "own": ("chat", "letter"),
    "place": ("project", "general"),
    "contradicts": ("yes", "no"),
    "forgets": ("same", "different"),
}


class Reader:
    def __init__(self):
        self.trusted = True
        self.asked = []
        """The prompts that were not known answers."""
        self._told = []

    @cached_property
    def _known(self):
        from contemplative_agent.llm.readings import known_answers  # the release, which also uses this file, lacks it

        answers = {}
        for name, known in known_answers(files("self_agent.memory") / "known-answers").items():
            template = (PROMPTS / f"{name}.md").read_text().strip()
            for cases, answer in zip((known.above, known.below), YES_AND_NO[name], strict=True):
                answers |= {(name, template.format(**case)): answer for case in cases}
        return answers

    def says(self, question, answer, *words):
        """Of a prompt that holds all of `words`. The answer may be "unsure"."""
        self._told.insert(0, (question, answer, words))

    def question_in(self, text):
        guides = {name: PROMPTS / f"{name}-guide.md" for name in YES_AND_NO}
        return next((name for name, path in guides.items() if path.is_file() and path.read_text()[:80] in text), None)

    def answer(self, question, prompt):
        guide = (PROMPTS / f"{question}-guide.md").read_text().strip()
        prompt = prompt.replace(guide, "").partition("\n\nAnswer with one JSON")[0].strip()
        if known := self._known.get((question, prompt)):
            return known if self.trusted else YES_AND_NO[question][0]
        self.asked.append(prompt)
        told = (a for name, a, words in self._told if name == question and all(word in prompt for word in words))
        return next(told, "chat" if question == "own" else YES_AND_NO[question][1])
