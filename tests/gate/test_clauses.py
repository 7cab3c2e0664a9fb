import subprocess
import sys

import pytest

from contemplative_agent.evidence.drift import compare
from contemplative_agent.values.clauses import clauses_of, split_clauses
from contemplative_agent.values.documents import load_values


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "section", ["# Care\n\nDo no harm.\n\n", "Do no harm.\n", "\n- Do no harm.\n", "Care:\n- Do no harm.\n"]
)
def test_a_constitution_that_opens_with_a_rule_keeps_its_first_section(agent, section, newline):
    text = f"---\n{section}---\n\nTell no lie.\n".replace("\n", newline)
    assert clauses_of(text) == ["Do no harm.", "Tell no lie."]
    assert compare(text, "Tell no lie.", None)["lost"] == ["Do no harm."]
    with agent.workspace() as workspace:
        (workspace.home.root / "constitution" / "contemplative.md").write_bytes(text.encode())
        assert "Do no harm." in load_values(workspace.home).system_prompt("")


@pytest.mark.parametrize("front", ["", "source: a book\n", "Name: Mine\n", "# a note\nname: [broken\n"])
def test_front_matter_holds_no_clause(front):
    assert clauses_of(f"---\n{front}---\nTell no lie.\n") == ["Tell no lie."]


def test_a_clause_keeps_its_headings_and_its_lead_in():
    text = "Mine\n====\n## Care\nI will never:\n- boast\n\n## Truth\n- Check.\n\n**Doubt**\n\nSay so.\n# Other\nRest.\n"
    assert [(clause.text, clause.headings, clause.lead_in) for clause in split_clauses(text)] == [
        ("I will never:", ("Mine", "Care"), ""),
        ("boast", ("Mine", "Care"), "I will never:"),
        ("Check.", ("Mine", "Truth"), ""),
        ("Say so.", ("Mine", "Truth", "Doubt"), ""),
        ("Rest.", ("Other",), ""),
    ]


@pytest.mark.parametrize("command", [["--help"], ["status", "--offline"]])
def test_a_short_command_does_not_import_the_markdown_parser(agent, command):
    with agent.workspace() as workspace:
        arguments = [sys.executable, "-X", "importtime", "-m", "contemplative_agent", "--home", workspace.home.root]
    done = subprocess.run([*arguments, *command], capture_output=True, text=True, check=True)
    assert "contemplative_agent.cli" in done.stderr
    assert "markdown_it" not in done.stderr
