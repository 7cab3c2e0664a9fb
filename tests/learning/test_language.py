import json

import pytest

from contemplative_agent.evidence.criterion import size
from tests.support.learned import add_skill, add_theme, clear_skills, shown

ORDER = "in 日本語, from their first word on"


@pytest.mark.parametrize(
    ("command", "purpose"),
    [
        ("distill", "distill"),
        ("insight", "skill"),
        ("rules-distill", "rule"),
        ("distill-identity", "habit"),
        ("distill-identity --fresh", "identity"),
    ],
)
@pytest.mark.parametrize("language", ["日本語", ""])
def test_what_is_learned_is_asked_for_in_the_owners_language(agent, command, purpose, language):
    agent.configure(language=language)
    agent.add_episode()
    add_theme(agent, "tide")
    clear_skills(agent)
    for name in ("one", "two", "three"):
        add_skill(agent, name, "When the kiln is cold and the clay is wet", "Warm the kiln before the clay goes in.")
    agent(*command.split())
    call = agent.ollama.of(purpose)[0]
    assert (ORDER in call.prompt, "first word on" in call.prompt) == (bool(language), bool(language))
    assert '"pattern"' not in json.dumps(call.body.get("format"))


def test_a_clause_keeps_the_language_of_the_constitution(agent):
    agent.configure(language="日本語")
    add_theme(agent, "tide")
    agent("amend-constitution")
    assert ORDER not in agent.ollama.of("amendment")[0].prompt


def test_a_skill_in_another_script_is_proposed_whole(agent):
    add_theme(agent, "tide")
    action = "助言の前に、何を試したかを尋ねる。"
    agent.ollama.script["skill"] = lambda call: (
        agent.ollama.default(call)
        | {"when": "相手が困っているとき。", "action": action, "why": "的外れになるから。", "title": "まず尋ねる。"}
    )
    agent("insight")
    [item] = shown(agent)
    assert item["title"] == "New skill: まず尋ねる"
    assert action in item["text"]


@pytest.mark.parametrize(
    "sentence", ["मैंने पूछा कि क्या बचा था।", "سألت عمّا بقي من تلك الفكرة؟", "Ich fragte dann: „Was bleibt dir?“"]
)
def test_sentences_and_words_are_told_apart_in_other_scripts(agent, sentence):
    assert (size(f"{sentence} {sentence}", "sentences"), size(sentence, "words")) == (2, 6)
    agent.add_episode()
    agent.ollama.script["distill"] = {"observations": [f"{sentence} {'x' * 400}"]}
    assert agent("distill", "--dry-run", "--json").json["preview"] == [sentence]
