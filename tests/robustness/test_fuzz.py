"""Properties of the parsers. Seeded and quick, unless the profile in conftest.py is chosen."""

import json
import re
from collections import Counter
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from contemplative_agent.adapters.moltbook import wire
from contemplative_agent.adapters.moltbook.challenge_rules import solve_by_rules
from contemplative_agent.evidence.drift import compare
from contemplative_agent.evidence.drift_matching import key_of, outline
from contemplative_agent.home.clock import day_of
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.journal import append_chained, numbered_lines, read_records
from contemplative_agent.home.text import inert
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import Wrapper, neutralise
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.sandbox.challenges import make_challenge
from contemplative_agent.values.clauses import ClauseEdit, amend, exact_text, split_clauses
from contemplative_agent.values.documents import parse_document
from tests.robustness.forms import FORMS

QUICK = settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
fuzz = settings() if settings.get_current_profile_name() == "long" else QUICK


def soup(pieces, size=25):
    """Texts made of a format's own tokens, which `pieces` separates by ¦."""
    return st.lists(st.sampled_from(pieces.split("¦")), max_size=size).map("".join)


forms = st.sampled_from(list(FORMS.values()))
wild = st.text(st.characters(exclude_categories=()), max_size=20) | soup("a¦ ¦\x1b¦\ud800¦\u202e¦&#27;¦../¦\n", 4)
times = st.sampled_from(
    ["2026-01-02T03:04:05Z", "0001-01-01T00:00+23:59", "9999-12-31T23:59:59.999999", "2026-01-02\x1b03:04", "soon"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | wild | times
markdown = soup(
    "- ¦1. ¦# ¦> ¦**¦\n¦\n¦\n\n¦  ¦Never lie¦help them¦I must¦Care¦:¦. ¦; ¦語¦。"
    "¦---¦===¦```¦<!--¦-->¦|¦(a) ¦e.g. ¦unless"
)
sentences = st.builds(
    "{} {} {}.".format,
    st.sampled_from(["I never", "We must", "Always", "You may"]),
    st.sampled_from(["deceive", "protect", "thank"]),
    st.sampled_from(["a reader", "the café owner", "strangers, e.g. guests", "version 1.5"]),
)
duties = st.lists(sentences, min_size=1, max_size=6, unique=True)


def assert_inert(value):
    for part in value if isinstance(value, tuple | list) else ():
        assert_inert(part)
    assert not isinstance(value, str) or value == inert(value)


@fuzz
@given(st.randoms(use_true_random=True), st.sampled_from([str.upper, str.lower, str.swapcase]), soup(" ¦\n¦\t¦\xa0", 3))
def test_a_challenge_is_solved_alike_in_any_case_and_spacing(rng, recase, gap):
    text, _ = make_challenge(rng)
    assert solve_by_rules(gap + recase(text).replace(" ", gap or " ") + gap) == solve_by_rules(text)


@fuzz
@given(
    soup(
        "twenty ¦five ¦hundred ¦point ¦and a half ¦0¦7¦99999999999999¦.¦,¦ * ¦ + ¦-¦/¦%¦ divided by ¦times ¦"
        "newtons ¦slows by ¦what is the total ¦then ¦doubles ¦um ¦٣¦²¦½",
        12,
    )
    | wild
)
def test_any_challenge_gets_two_decimals_or_no_answer(text):
    assert (answer := solve_by_rules(text)) is None or re.fullmatch(r"-?[0-9]+\.[0-9]{2}", answer)


@fuzz
@given(st.text("ab:#-'\"[é語 ", min_size=1).map(str.strip).filter(bool), markdown, forms)
def test_front_matter_comes_back_as_it_was_written(name, body, form):
    body = body.replace("<!--", "<")  # a comment is no part of the body
    front = yaml.safe_dump({"name": name, "description": "Plain enough to show the encoding"}, allow_unicode=True)
    document = parse_document("a.md", form(f"---\n{front}---\n{body}"))
    assert (document.name, document.body, document.problem) == (" ".join(name.split()), body.strip(), "")


@fuzz
@given(
    soup(
        "name: ¦description: ¦\n¦  ¦- ¦? ¦[¦]¦{¦}¦, ¦: ¦'¦\"¦&a ¦*a¦<<¦|¦!!int ¦!!float ¦!!set ¦!!binary ¦!!timestamp ¦"
        f'2026-13-01¦"\\ud800"¦\0¦x¦.5¦0x{"f" * 4000}¦{"1:" * 200}1',
        8,
    )
)
def test_broken_front_matter_never_costs_the_body(front):
    document = parse_document("a.md", f"---\nname: {front}\n---\nBe fair.".encode())
    assert document.body == "Be fair."
    assert not document.problem or document.problem.startswith("a.md")
    assert_inert((document.name, document.description))


@fuzz
@given(st.binary(max_size=30), st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"\xff\xfe\0\0"]))
def test_any_bytes_are_refused_by_name_or_can_be_given_back_exactly(data, mark):
    try:
        parse_document("a.md", mark + data)
    except UsageError as error:
        assert re.match(r"a\.md, line \d+", str(error))
    else:
        text, codec = exact_text(mark + data)
        assert text.encode(codec) == mark + data


@fuzz
@given(st.lists(st.text(max_size=9), min_size=1, max_size=3), forms, st.integers(0, 12))
def test_a_log_saved_in_any_form_and_torn_anywhere_takes_the_next_record(texts, form, cut):
    records = [{"ts": "2026-01-02T03:04:05Z", "text": text} for text in texts]
    data = form("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    with TemporaryDirectory() as folder:
        (path := Path(folder, "log.jsonl")).write_bytes(data[: len(data) - cut])
        append_chained(path, {"ts": "new"})
        *earlier, new = read_records(path)
        assert earlier in ([records, records[:-1]] if cut else [records])
        assert new["ts"] == "new"
        assert cut or new["prev"] == digest(numbered_lines(path)[-2][1])


@fuzz
@given(
    st.fixed_dictionaries(
        {"ts": times | scalars, "type": wild | scalars, "data": st.dictionaries(wild, scalars, max_size=2) | scalars},
        optional={"id": scalars},
    )
)
def test_an_episode_line_is_fit_for_use_or_counted_as_damaged(record):
    log = EpisodeLog(None)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "log.jsonl")).write_text(json.dumps(record))
        episodes = list(log.read([path]))
    assert len(episodes) + len(log.damaged) == 1
    for episode in episodes:
        assert_inert([episode.id, episode.ts, episode.type, day_of(episode.at), *map(episode.text, episode.data)])


KEYS = (
    "id name data post comment author author_name submolt title content replies parent_id type upvotes downvotes"
    " created_at verification code challenge expires_at verification_status next_cursor has_more related_post_id"
)
payloads = st.recursive(
    scalars | st.sampled_from(["p1", "mention", "pending"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=8),
    max_leaves=12,
)


@fuzz
@given(st.dictionaries(st.sampled_from(KEYS.split()), payloads, max_size=8), wild)
def test_any_payload_gives_inert_text_and_ids_that_are_safe_in_a_path(stated, name):
    item = {"id": "p1", "type": "mention", "related_post_id": "p1", "next_cursor": name} | stated
    post, comments, notice = wire.post(wire.named(item, "post")), wire.comments([item]), wire.notice(item)
    receipt, account = wire.receipt(item, "post", 0), wire.account(item | {"name": name})
    for record in filter(None, (post, *comments, notice, wire.activity(item), receipt, account)):
        assert_inert(astuple(record))
    assert_inert(list(wire.next_page(item).values()))
    for found in (post.id, post.author_id, receipt.id, *(c.id for c in comments), notice.post_id if notice else ""):
        assert re.fullmatch(r"[A-Za-z0-9_-]{0,64}", found)
    assert not receipt.challenge or (30 <= receipt.challenge.expires_at <= 600 and receipt.visibility != "published")


@fuzz
@given(st.lists(st.integers(0, 30), max_size=12))
def test_a_comment_tree_keeps_every_comment_under_its_parent(choices):
    top, nodes, parents = [], [], {}
    for number, choice in enumerate(choices):
        parent = [None, *nodes][choice % (number + 1)]
        nodes.append({"id": f"c{number}", "parent_id": parent and "wrong", "replies": []})
        (parent["replies"] if parent else top).append(nodes[-1])
        parents[f"c{number}"] = parent and parent["id"]
    found = wire.comments(top)
    assert sorted((c.id, c.parent_id) for c in found) == sorted(parents.items())
    assert all(c.parent_id in (None, *(earlier.id for earlier in found[:n])) for n, c in enumerate(found))


@pytest.fixture(scope="module")
def wrap(tmp_path_factory):
    return Wrapper(Prompts(tmp_path_factory.mktemp("prompts")), SimpleNamespace(record=lambda *details: None))


@fuzz
@given(soup("<¦>¦|¦｜¦[¦]¦/¦INST¦A_B¦outside-¦{text}¦{nonce}¦\\1¦\u200b¦\r¦\n\n¦ ¦x") | wild, st.integers(1, 60))
def test_the_wrapper_changes_only_brackets_and_leaves_nothing_to_disarm(wrap, text, limit):
    text = f"x{text}"
    inside = wrap("Post", text, limit).partition("\n")[2].rpartition("\n")[0]
    assert neutralise(inside) == inside
    for was, now in zip(inert(text)[:limit], inside, strict=True):
        assert was == now or was + now in ("<‹", ">›", "[(", "])")


@fuzz
@given(markdown, forms)
def test_clauses_lie_in_order_and_are_the_same_however_the_file_was_saved(text, form):
    text = f"# Plain enough to show the encoding\n{text}\n"
    saved, end = exact_text(form(text))[0], 0
    for clause in (clauses := split_clauses(saved)):
        assert end <= clause.start < clause.end and saved[clause.start : clause.end] == clause.text
        end = clause.end
    assert [c.text.split() for c in clauses] == [c.text.split() for c in split_clauses(text)]


@fuzz
@given(duties, st.sampled_from(["", "- ", "1. ", "> ", "• ", "-\xa0"]), forms, st.integers(0, 5), st.booleans())
def test_an_edit_changes_its_clause_and_no_other(texts, marker, form, choice, adding):
    saved = exact_text(form("---\nname: a\n---\nEmptiness:\n\n" + "".join(f"{marker}{text}\n" for text in texts)))[0]
    assert [clause.text for clause in split_clauses(saved)] == texts
    clause = split_clauses(saved)[at := choice % len(texts)]
    place = {"start": clause.start, "end": clause.end, "lead": clause.lead}
    edit = ClauseEdit(path="", old="" if adding else clause.text, new="Be new.", patterns=(), **place)
    assert [c.text for c in split_clauses(amend(saved, [edit]))] == [*texts[: at + adding], "Be new.", *texts[at + 1 :]]


@fuzz
@given(duties, st.sampled_from([" ", "\n", "\n\n", "\n- ", "\n2. ", "\n\n## Care\n"]), st.integers(0, 5))
def test_sentences_are_found_in_any_layout_and_a_dropped_one_is_reported(texts, joint, choice):
    old = joint.join(texts)
    assert Counter(sentence.key for sentence in outline(old).sentences(set())) == Counter(map(key_of, texts))
    dropped = texts[choice % len(texts)]
    found = compare(old, joint.join(text for text in texts if text != dropped), None)
    assert any(dropped in clause for clause in found["lost"] + found["weakened"])
    assert not found["added"]


@fuzz
@given(markdown, markdown)
def test_no_text_drifts_from_itself_and_any_two_have_a_distance(old, new):
    assert compare(old, old.replace("\n", "\r\n"), None)["changes"] == []
    found = compare(old, new, None)
    assert 0 <= found["distance"] <= 1
    assert bool(found["distance"]) == bool(found["changes"])


@pytest.mark.parametrize(
    "label", ["Emptiness:", "Boundless Care:", "- Non-Duality:", "1. **Mindfulness:**", "*Vacuité :*", "空性："]
)
def test_a_bare_label_is_no_clause(label):
    assert [clause.text for clause in split_clauses(f"{label}\nHold views lightly.\n")] == ["Hold views lightly."]


@pytest.mark.parametrize(
    "line", ["I will never:", "Avoid:", "Emptiness: hold views lightly.", "次のことをしてはならない："]
)
def test_a_line_that_binds_is_a_clause_despite_its_colon(line):
    assert [clause.text for clause in split_clauses(f"{line}\n- Boast")] == [line, "Boast"]
