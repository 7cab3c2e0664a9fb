import json

import pytest

from contemplative_agent.home.errors import UsageError
from tests.support.console import stage


def stored_unchecked(agent, **evidence):
    """A waiting proposal whose row holds this evidence, as the release would have stored it."""
    proposal = stage(agent, "I listen.\n")
    with agent.workspace() as workspace:
        update = "UPDATE proposals SET proposal = json_set(proposal, '$.evidence', json(?))"
        workspace.db.run(update, json.dumps(evidence))
    return proposal


def shown_through_its_life(agent, proposal):
    agent("inbox", "show", proposal)
    evidence = agent("inbox", "show", proposal, "--json").json["evidence"]
    agent("inbox", "approve", proposal, "--yes")
    agent("why", "identity.md")
    assert agent("forget", "--author", "nobody", "--yes", "--json").json["values"] == []
    return evidence


@pytest.mark.parametrize("cited", ["abc123", {"id": "abc123"}])
def test_a_pattern_cited_by_its_id_is_made_whole(agent, cited):
    proposal = stage(agent, "I listen.\n", patterns=[cited])
    assert shown_through_its_life(agent, proposal)["patterns"] == [{"id": "abc123", "text": ""}]


@pytest.mark.parametrize("evidence", [{"patterns": "abc123"}, {"patterns": [7]}, {"skills": 3}, {"shown": "3"}])
def test_unusable_evidence_is_refused_when_staged(agent, evidence):
    with pytest.raises(UsageError, match=f"unusable {next(iter(evidence))}"):
        stage(agent, "I listen.\n", **evidence)
    assert agent.inbox() == []


def test_a_stored_proposal_with_unchecked_evidence_works_and_loses_nothing(agent):
    proposal = stored_unchecked(agent, patterns=["abc123"], skills=3, nearest="x", mine=[1])
    evidence = shown_through_its_life(agent, proposal)
    assert evidence["patterns"] == [{"id": "abc123", "text": ""}]
    assert (evidence["unchecked_skills"], evidence["unchecked_nearest"], evidence["mine"]) == (3, "x", [1])
