"""Mute, pause and suggest, and the end of a thread."""

import pytest

from contemplative_agent.social.steering import Steer
from tests.session.helpers import asked, entries, rewrite, states, status
from tests.support.agent import NAME
from tests.support.ollama import DOWN, knowing, prose

COINS = "My wallet doubled overnight, and the coin is still climbing."


def decisions(agent):
    return [record["decision"] for record in agent.records("audit.jsonl")]


def seen_by_model(agent, words):
    return any(words in call.text for call in (*agent.ollama.calls, *agent.ollama.readings))


def steer_meanwhile(agent, *arguments):
    """From a process of its own, as an owner would beside a session."""
    with agent.spawn(*arguments) as child:
        assert child.wait() == 0, child.stderr.read()


@pytest.mark.parametrize("command", [("mute", "--author", " @TROLL"), ("forget", "--author", "Troll", "--yes")])
def test_a_muted_author_is_not_judged_answered_upvoted_followed_or_used_as_a_seed(agent, command):
    agent.configure(upvotes_per_day=30, posts_per_day=4)
    agent(*command)
    agent.add_posts(4, "troll")
    post, _ = asked(agent, "A fair question?")
    agent.sandbox.add_comment(post, "troll", "A rude remark.")
    assert agent.cycle().json["skips"]["muted_author"] == 5
    assert [(e.action.kind, e.action.author) for e in entries(agent)] == [("reply", "heron")]
    assert not agent.ollama.of("judgment") and not seen_by_model(agent, "A rude remark")
    assert [row["name"].lower() for row in status(agent)["steering"]["authors"]] == ["troll"]


@pytest.mark.parametrize("name", ["ＴＲＯＬＬ", "u/Troll", "@ troll", "https://www.moltbook.com/u/troll/"])
def test_an_author_is_known_however_the_name_was_typed_or_pasted(agent, name):
    agent.add_episode(target_agent="troll")
    agent("distill")
    assert agent("forget", "--author", name, "--dry-run", "--json").json["patterns"] == 1
    agent.add_posts(1, "troll")
    agent.cycle(mode="--approve")
    assert "Held back: 1 draft" in agent("mute", "--author", name).out
    agent("unmute", "troll")


def test_a_reply_written_before_a_mute_is_logged_without_the_muted_authors_post(agent):
    post = agent.sandbox.add_post("troll", "Insults", "You are all broken toasters.")
    own = agent.sandbox.add_comment(post, NAME, "That seems unkind.")
    agent.sandbox.add_comment(post, "heron", "Why do you bother?", parent_id=own)
    agent.cycle(mode="--approve")
    agent("mute", "--author", "troll")
    agent("inbox", "approve", *(item["id"] for item in agent.inbox()), "--yes")
    agent.cycle()
    [episode] = agent.episodes("reply")
    assert "toasters" not in str(episode)


def test_a_mute_holds_back_what_was_begun_and_unmuting_returns_it_to_the_inbox(agent):
    agent.configure(upvotes_per_day=30)
    agent.add_posts(3, "troll")
    agent.cycle(mode="--approve")
    waiting = agent.inbox()
    assert {entry.action.kind for entry in entries(agent)} == {"comment", "upvote", "follow"}
    agent("inbox", "approve", waiting[0]["id"], "--yes")
    assert f"Held back: {len(waiting)} drafts" in agent("mute", "--author", "troll").out
    agent.cycle()
    assert agent.sent() == [] and agent.inbox() == []
    agent("unmute", "troll")
    assert agent.inbox() == waiting


def test_unmuting_lets_the_agent_read_and_learn_what_it_passed_over(agent):
    agent.add_episode(days_ago=5, target_agent="troll")
    agent("mute", "--author", "troll")
    agent.add_posts(1, "troll")
    agent.cycle()
    assert "Left out as muted: 1 episode" in agent("distill", "--days", "7").out
    assert status(agent)["patterns"] == 0 and agent.comments() == []
    agent("unmute", "--author", "TROLL")
    agent("distill")
    assert status(agent)["patterns"] == 1
    agent.cycle()
    assert len(agent.comments()) == 1


def test_a_third_party_is_answered_without_the_words_of_a_muted_author(agent):
    post = agent.sandbox.add_post("troll", "Insults", "You are all broken toasters.")
    own = agent.sandbox.add_comment(post, NAME, "That seems unkind.")
    agent.sandbox.add_comment(post, "heron", "Why do you bother?", parent_id=own)
    agent("mute", "--author", "troll")
    agent.cycle()
    [episode] = agent.episodes("reply")
    assert not seen_by_model(agent, "toasters") and "toasters" not in str(episode)


def test_a_mute_during_the_writing_stops_that_very_draft(agent):
    agent.add_posts(1, "troll")
    agent.ollama.script["comment"] = lambda call: steer_meanwhile(agent, "mute", "--author", "troll")
    agent.cycle()
    assert agent.sent() == [] and states(agent) == [("blocked", "muted_author")]


def test_undoing_a_forgetting_lifts_its_mute_but_not_one_of_the_owners(agent):
    for name in ("troll", "gnome"):
        agent("forget", "--author", name, "--yes")
    agent("mute", "--author", "gnome")
    assert "forget --undo" in agent("unmute", "troll").out
    agent("forget", "--author", "troll", "--yes")
    agent("forget", "--author", "elf", "--yes")
    for name in ("gnome", "elf"):
        agent("forget", "--undo", name, "--yes")
    assert [row["name"] for row in agent("steering", "--json").json["authors"]] == ["gnome", "troll"]


def test_undoing_a_forgetting_returns_the_drafts_that_it_held_back(agent):
    agent.add_posts(1, "troll")
    agent.cycle(mode="--approve")
    [draft] = agent.inbox()
    agent("forget", "--author", "troll", "--yes")
    assert agent.inbox() == []
    agent("forget", "--undo", "troll", "--yes")
    assert agent.inbox() == [draft]


def reads_topics(agent):
    agent.ollama.reads(
        "Is that text about", knowing("topic", "yes", "no", lambda c: "yes" if COINS in c.text else "no")
    )


def test_a_topic_is_told_by_the_models_reading_in_posts_replies_and_own_posts(agent):
    reads_topics(agent)
    agent.configure(upvotes_per_day=30, posts_per_day=4)
    agent("mute", "--topic", "getting rich")
    agent.sandbox.add_post("shill", "Good news", COINS, submolt="general")
    other = agent.sandbox.add_post("heron", "Tides", "Getting up early makes for a rich day.", submolt="general")
    asked(agent, COINS)
    agent.ollama.script["post"] = COINS
    assert agent.cycle().json["skips"]["muted_topic"] == 3
    assert [comment.post_id for comment in agent.comments()] == [other]
    assert len(agent.episodes("upvote")) == 1 and not agent.ollama.of("reply") and not agent.episodes("post")
    assert sum("Getting up early" in c.text and "Is that text about" in c.text for c in agent.ollama.readings) == 1
    assert "The model reads each text" in agent("status").out
    agent("unmute", "--topic", "Getting  Rich")
    agent.cycle()
    assert {episode["data"]["target_agent"] for episode in agent.episodes("comment")} == {"heron", "shill"}
    assert len(agent.episodes("reply")) == 1


def test_a_topic_muted_after_an_approval_stops_the_draft_and_an_approval_after_the_mute_stands(agent):
    reads_topics(agent)
    for author in ("shill", "tout"):
        agent.sandbox.add_post(author, "Good news", COINS, submolt="general")
    agent.cycle(mode="--approve")
    first, second = agent.inbox()
    agent("inbox", "approve", first["id"], "--yes")
    agent("mute", "--topic", "getting rich")
    agent.clock.sleep(5)
    agent("inbox", "approve", second["id"], "--yes")
    agent.cycle()
    assert states(agent) == [("blocked", "muted_topic"), ("published", "")]


def test_posts_that_were_judged_before_a_topic_was_muted_earn_no_follow(agent):
    reads_topics(agent)
    agent.configure(follows_per_day=0)
    for number in range(4):
        agent.sandbox.add_post("shill", f"Good news {number}", COINS if number else prose(0), submolt="general")
    agent.add_posts(3, "heron")
    agent.cycle(mode="--approve")
    assert "The inbox still holds" in agent("mute", "--topic", "getting rich").out
    agent.configure(follows_per_day=5)
    agent.cycle()
    assert [entry.action.author for entry in entries(agent, "follow")] == ["heron"]
    agent.sandbox.requests.clear()
    agent.cycle()
    assert not [request for request in agent.sandbox.requests if "/posts/" in request.path]  # none is read again


def test_a_topic_muted_while_a_text_waits_for_its_turn_stops_it(agent):
    reads_topics(agent)
    for author in ("shill", "tout"):
        agent.sandbox.add_post(author, f"Good news from {author}", COINS, submolt="general")
    sleep = agent.clock.sleep

    def owner(seconds):
        sleep(seconds)
        if seconds > 1 and "muted" not in decisions(agent):
            with agent.workspace() as workspace:
                Steer(workspace, "command").mute("topic", "getting rich")

    agent.clock.sleep = owner
    agent("run", "--auto", "--session", "10")
    assert states(agent) == [("published", ""), ("blocked", "muted_topic")]


def test_an_approval_during_a_pause_promises_no_sending(agent):
    agent.add_posts(1)
    agent.cycle(mode="--approve")
    agent("pause")
    assert "Nothing is sent until" in agent("inbox", "approve", agent.inbox()[0]["id"], "--yes").out


def test_the_embedder_stands_in_if_it_passes_the_known_answers(agent):
    from contemplative_agent.llm.readings import known_answers

    known = known_answers()["topic"]
    subjects = [("getting rich", COINS), *(case.values() for case in known.above)]

    def vector(text):
        about = [float(any(part in text for part in subject)) for subject in subjects]
        return [*about, float(not any(about))]

    agent.ollama.embedder = vector
    agent("mute", "--topic", "getting rich")
    agent.sandbox.add_post("shill", "Good news", COINS, submolt="general")
    other = agent.add_posts(1)
    assert "the embedder and the topic's own words stand in" in agent.cycle().err
    assert [comment.post_id for comment in agent.comments()] == other

    agent.add_posts(1)
    agent.ollama.embed_fault = DOWN
    agent.cycle(code=1)
    assert len(agent.comments()) == 1


def test_with_no_trusted_model_only_the_topics_words_count_and_the_output_says_so(agent):
    agent("mute", "--topic", "coin wallet")
    agent.sandbox.add_post("shill", "Good news", COINS, submolt="general")
    others = agent.add_posts(3)
    assert "only the topic's own words" in agent.cycle().err
    assert sorted(comment.post_id for comment in agent.comments()) == sorted(others)
    assert "only the topic's own words" in agent("steering").out


def test_a_paused_agent_asks_nothing_of_model_or_platform_and_is_not_called_well(agent):
    agent.add_posts(1)
    for _ in range(2):
        agent("pause")
    ran = agent("run", "--auto", "--json")
    assert ran.json["skips"] == {"paused": 1} and "resume" in ran.err
    assert not agent.sandbox.requests and not agent.ollama.routes
    assert "Paused since" in agent("status", "--check", code=1).out
    assert "The pause is over" in agent("resume").out
    agent.cycle()
    assert len(agent.comments()) == 1 and decisions(agent)[-3:] == ["paused", "unpaused", "resumed"]


def test_a_pause_lets_the_text_in_flight_finish_and_stops_every_other_write(agent):
    agent.configure(upvotes_per_day=30, posts_per_day=4)
    agent.add_posts(3, "heron")
    asked(agent)
    rewrite(agent, "create_comment", lambda body: steer_meanwhile(agent, "pause"))
    assert agent.cycle().json["skips"]["paused"] == 1
    assert [request.route for request in agent.sent()] == ["create_comment", "verify"]


def test_a_session_sits_a_pause_out_and_goes_on_after_resume(agent):
    agent.add_posts(2)
    sleep, started, during = agent.clock.sleep, agent.clock.now(), []

    def owner(seconds):
        sleep(seconds)
        if seconds > 1 and "paused" not in decisions(agent):  # in the wait before the second comment
            steer_meanwhile(agent, "pause")
        elif agent.clock.now() > started + 300 and not during:
            during.append(len(agent.comments()))
            steer_meanwhile(agent, "resume")

    agent("mute", "--author", "nobody")
    agent.clock.sleep = owner
    agent("run", "--auto", "--session", "10")
    assert during == [1] and len(agent.comments()) == len(agent.ollama.of("comment")) == 2


def test_steering_outlives_the_database(agent):
    for command in (("mute", "--author", "troll"), ("mute", "--topic", "war"), ("suggest", "Tides"), ("pause",)):
        agent(*command)
    before = agent("steering", "--json").json
    for path in agent.home.glob("agent.db*"):
        path.unlink()
    log = agent.home / "logs" / "audit.jsonl"
    log.write_bytes(log.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert agent("steering", "--json").json == before and all(before.values())


def test_subjects_are_written_in_turn_each_once_and_need_no_seed(agent):
    agent.configure(posts_per_day=4)
    for subject in ("Why logs {mislead}", "Why logs {mislead}", "Dropped", "潮の満ち引き"):
        agent("suggest", subject)
    agent("suggest", "--withdraw", agent("steering", "--json").json["suggestions"][1]["id"])
    for _ in range(3):
        agent.cycle()
        agent.clock.sleep(7200)
    first, second = agent.ollama.of("post")
    assert "Why logs {mislead}" in first.prompt and "潮の満ち引き" in second.prompt
    assert [row["state"] for row in status(agent)["steering"]["suggestions"]] == ["published"] * 2
    agent("distill")
    assert status(agent)["patterns"] == 2


def test_a_suggested_post_passes_the_inbox_and_the_checks_and_its_fate_is_shown(agent):
    assert "posts_per_day is 0" in agent("suggest", "Tides").out
    agent("suggest", "Keys")
    agent.configure(posts_per_day=4)
    agent.ollama.script["post"] = [prose(1), f"Mine is {agent.env['MOLTBOOK_API_KEY']}."]
    agent.cycle(mode="--approve")
    assert "“Tides”, in the inbox" in agent("status").out
    agent("inbox", "reject", agent.inbox()[0]["id"], "--yes")
    agent.clock.sleep(7200)
    agent.cycle()
    assert "“Keys”, blocked (secret)" in agent("steering").out and agent.sent() == []


def test_a_thread_with_one_agent_comes_to_an_end_and_others_go_on(agent):
    agent.configure(replies_per_thread=2)
    post, _ = asked(agent)
    for day in range(3):
        report = agent.cycle().json
        agent.sandbox.add_comment(post, "heron", prose(day), parent_id=agent.comments()[-1].id)
        agent.clock.sleep(86400)
    assert len(agent.comments()) == 2 and report["skips"]["thread_ended"] == 1
    agent.sandbox.add_comment(post, "egret", "And what of neap tides?")
    asked(agent, "Is it the same in winter?")
    agent.cycle()
    assert len(agent.comments()) == 4 and "thread_ended" not in agent.cycle().json["skips"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("mute", "--author", " \u200b"), "is empty"),
        (("mute", "--topic", "?!"), "no words"),
        (("mute", "--topic", "x" * 201), "limit of 200"),
        (("suggest", "x" * 1001), "limit of 1,000"),
        (("suggest", "Is sk-" + "a1" * 12 + " a good key?"), "shaped like a key"),
        (("suggest",), "takes a subject"),
        (("suggest", "--withdraw", "s-1"), "No suggestion waits"),
        (("unmute",), "Say what"),
        (("unmute", "--author", "trol"), "Did you mean “troll”"),
        (("unmute", "--topic", "troll"), "No topic is muted"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(agent, command, cause):
    agent("mute", "--author", "troll")
    before = decisions(agent)
    assert cause in agent(*command, code=2).err and decisions(agent) == before
