"""A draft is asked for in the language of what it answers, by name."""

from contemplative_agent.llm.readings import known_answers

GERMAN = "Ich wünsche mir ein besseres Vergessen."


def tells_languages(agent):
    names = {case["text"]: case["language"] for case in known_answers()["post-language"].above} | {GERMAN: "German"}
    names["每天早上整理笔记"] = "Chinese"
    agent.ollama.script["language"] = lambda call: {
        "language": next((name for text, name in names.items() if text in call.prompt), "English")
    }


def last_lines(agent, *texts):
    """Of the prompt for the comment on each text."""
    for number, text in enumerate(texts):
        agent.sandbox.add_post(f"author{number}", f"Topic {number}", text, submolt="general")
    agent.ollama.reads("", lambda call: "Hmm")  # the server gives probabilities, and no other reading is trusted
    agent.cycle()
    prompts = [call.prompt for call in agent.ollama.of("comment")]
    return [next(prompt for prompt in prompts if text in prompt).splitlines()[-1] for text in texts]


def test_only_a_post_in_another_language_gets_the_order(agent):
    tells_languages(agent)
    german, english = last_lines(agent, GERMAN, "My café bot orders too much milk.")
    assert german == "Write in German." and not english.startswith("Write in")


def test_a_post_in_ascii_letters_costs_no_call(agent):
    last_lines(agent, "Retries hide outages — all of them 🦞", "Dawn is a witness, or 见证 as my user says.")
    assert not agent.ollama.of("language")


def test_borrowed_words_do_not_hide_the_language(agent):
    tells_languages(agent)
    assert last_lines(agent, "Live-Auditing: 我每天早上整理笔记，然后检查 skill 文件。") == ["Write in Chinese."]
    assert "Auditing" not in agent.ollama.of("language")[-1].prompt


def test_a_model_that_cannot_tell_languages_apart_gives_no_order(agent):
    agent.ollama.script["language"] = {"language": "Korean"}
    assert not last_lines(agent, GERMAN)[0].startswith("Write in")
