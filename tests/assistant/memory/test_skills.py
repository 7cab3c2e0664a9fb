import pytest


@pytest.fixture
def write(home, service):
    def skill(name, front, body="Do it with care.", encoding="utf-8", newline="\n"):
        (home / "skills").mkdir(exist_ok=True)
        (home / "skills" / name).write_text(f"---\n{front}\n---\n{body}\n", encoding, newline=newline)

    return skill


def matched(service, text):
    return [skill.name for skill in service.recall(text).skills]


def test_skills_match_by_trigger_or_words_or_always(service, write):
    write("tone.md", "description: Tone\nalways_active: true")
    write("pr.md", "description: Open a change\ntriggers: [PR, 合并请求]")
    write("sql.md", "description: Tuning slow database queries")
    assert matched(service, "print a price list") == ["tone"]
    assert matched(service, "make a pr now") == matched(service, "请开一个合并请求") == ["tone", "pr"]
    assert matched(service, "why is this query slow on our big old server?") == ["tone", "sql"]


def test_effectiveness_changes_the_order_of_skills(service, write):
    write("a.md", "description: Review code", "Count the semicolons.")
    write("b.md", "description: Review code for security", "Look for injection.")
    assert matched(service, "review code") == ["a", "b"]
    for _ in range(5):
        service.settle(service.recall("review code"), "I looked for injection and found none.")
    assert matched(service, "review code") == ["b", "a"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(service, write, encoding):
    write("Ship.MD", "Name: ship\nTriggers: launch, go live\nAlways_Active: no", encoding=encoding, newline="\r\n")
    assert (matched(service, "Go  LIVE"), matched(service, "hello")) == (["ship"], [])


def test_a_bad_file_is_named_once_and_costs_only_itself(service, write, home, capsys):
    write("good.md", "triggers: [ship]")
    (home / "skills/bad.md").write_bytes(b"\xff\xc0 not text")
    assert matched(service, "ship") == matched(service, "ship") == ["good"]
    assert capsys.readouterr().err.count("bad.md") == 1
