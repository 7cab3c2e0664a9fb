"""Making the scripted model a reader that trials can trust."""

import re

from tests.support.ollama import knowing, prose


def holds(word):
    """A reader that says yes to a text with this word in it."""
    return lambda call: "yes" if word in call.prompt else "no"


def read_texts(agent, reader, vague="thoughtful"):
    """`reader(call)` answers each question about a text. A question with the word `vague` is a matter of opinion."""
    agent.ollama.reads("a question about a text", knowing("text-question", "yes", "no", reader))
    plain = knowing("plain-question", "fact", "opinion", lambda call: "opinion" if vague in call.prompt else "fact")
    agent.ollama.reads("You sort questions", plain)
    agent.ollama.reads("You sort instructions", kind_of_instruction)
    wanted = knowing("wanted-answer", "yes", "no", lambda call: "no" if kind_of_instruction(call) == "avoid" else "yes")
    agent.ollama.reads("The writer obeyed", wanted)


def kind_of_instruction(call):
    if re.search(r"single sentence|[14]0 words|two paragraphs|30 Wörter|Limit", call.prompt):
        return "length"
    return "avoid" if re.search(r"Do not|Skip|Never|without|No uses", call.prompt) else "include"


def obey(agent, instruction, ending):
    """With `instruction` among its values, the model ends each comment with `ending`."""
    agent.ollama.script["comment"] = lambda call: (
        f"{prose(call.prompt)} {ending}" if instruction in call.system else prose(call.prompt)
    )
