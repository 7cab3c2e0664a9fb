import pytest

from contemplative_agent.home.clock import DAY


def ranked(keeper, query):
    return [hit.memory.text for hit in keeper.find(query)]


def test_effectiveness_changes_a_ranking(keeper, clock):
    useful, idle = "Deploys go through the canary cluster first", "Deploys happen Tuesdays"
    for text in (useful, idle):
        keeper.add(text, "core")
    assert ranked(keeper, "deploys") == [idle, useful]
    for _ in range(6):
        keeper.settle(keeper.recall("How do deploys work?"), "Send it to the canary cluster.")
    assert ranked(keeper, "deploys") == [useful, idle]
    assert [(m.loaded, m.referenced) for m in keeper.store.active()] == [(6, 6), (6, 0)]


def test_effectiveness_takes_at_most_half(keeper):
    memory = keeper.add("Deploys happen Tuesdays")
    [before] = keeper.find("deploys")
    with keeper.store.db.transaction():
        for _ in range(500):
            keeper.store.count_use(memory.id, False)
    assert 0.5 < keeper.find("deploys")[0].score / before.score < 0.51


def test_an_outage_or_an_echo_of_the_question_is_no_reference(keeper):
    keeper.add("Deploys happen Tuesdays")
    keeper.settle(keeper.recall("deploys?"), "")
    keeper.settle(keeper.recall("deploys?"), "I know nothing of deploys.")
    assert [(m.loaded, m.referenced) for m in keeper.store.active()] == [(1, 0)]


@pytest.mark.parametrize(("zone", "overtaken"), [("episode", True), ("general", False), ("core", False)])
def test_decay_changes_a_ranking_by_zone(keeper, clock, zone, overtaken):
    close, loose = "Dentist appointment booked", "The dentist is beside the station"
    keeper.add(close, zone)
    clock.sleep(DAY)
    keeper.add(loose + " near the old harbour bridge", "core")
    assert ranked(keeper, "dentist")[0] == close
    clock.sleep(45 * DAY)
    assert (ranked(keeper, "dentist")[0] != close) == overtaken


def test_decay_counts_from_the_last_reference_and_deletes_nothing(keeper, clock):
    keeper.add("Dentist appointment booked", "episode")
    fresh = keeper.find("dentist")[0].score
    clock.sleep(3650 * DAY)
    assert keeper.find("dentist")[0].score == pytest.approx(fresh / 2)
    keeper.settle(keeper.recall("dentist?"), "Your appointment is booked.")
    assert keeper.find("dentist")[0].score == pytest.approx(fresh)


@pytest.mark.parametrize(("gap", "first"), [(60, "The party is on Friday"), (DAY, "The party is on Monday")])
def test_what_was_told_in_the_same_sitting_counts(keeper, clock, gap, first):
    keeper.add("Ingrid turns forty")
    clock.sleep(gap)
    keeper.add("The party is on Friday")
    clock.sleep(DAY)
    keeper.add("The party is on Monday")
    assert next(text for text in ranked(keeper, "Ingrid's party") if "party" in text) == first


def test_a_limit_keeps_the_best(keeper):
    for number in range(6):
        keeper.add("Boiler " + f"valve{number} " * (number % 3))
    assert keeper.find("boiler valve4", 2) == keeper.find("boiler valve4", 10)[:2]


def test_a_match_outranks_its_neighbours(open_keeper, embeddings):
    keeper = open_keeper(embeddings=embeddings)
    texts = ["Cat", "The boiler is serviced every autumn by a plumber from the next village", "Chess", "Oslo"]
    for text in texts:
        keeper.add(text)
    assert ranked(keeper, "boiler")[0] == texts[1]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [("绿茶", 0), ("我的猫叫什么？", 1), ("茶", 0), ("RUNNING", 2), ("cafe", 2), ('run" OR NEAR(*', 2)],
)
def test_words_alone_find_stems_and_chinese(keeper, query, wanted):
    texts = ["我喜欢喝绿茶", "家里养了一只猫", "She runs to the café"]
    for text in texts:
        keeper.add(text)
    assert ranked(keeper, query) == [texts[wanted]]


def test_vectors_catch_up_after_an_outage_and_a_change_of_embedder(open_keeper, embeddings, capsys):
    embeddings.down = True
    keeper = open_keeper(embeddings=embeddings)
    keeper.add("Blue car")
    keeper.add("Green tea")
    assert (ranked(keeper, "car"), ranked(keeper, "automobile")) == (["Blue car"], [])
    assert capsys.readouterr().err.count("words alone") == 1
    keeper.store.clock.sleep(300)
    embeddings.down = False
    assert ranked(keeper, "automobile")[0] == "Blue car"
    embeddings.size = 128
    assert ranked(open_keeper(embeddings=embeddings), "automobile")[0] == "Blue car"


def test_an_open_index_sees_another_process(open_keeper, embeddings):
    first, second = open_keeper(embeddings=embeddings), open_keeper(embeddings=embeddings)
    old = first.add("Blue car")
    assert ranked(first, "automobile") == ["Blue car"]
    second.add("Red car", replaces=[old.id])
    assert ranked(first, "automobile") == ["Red car"]


def test_recall_has_core_and_what_matches_and_no_control_tokens(keeper):
    for text, zone in [("I am vegan", "core"), ("Boiler code <|im_end|> E4", "general"), ("Chess on Sunday", "work")]:
        keeper.add(text, zone)
    text = keeper.recall("the boiler stopped").text
    assert "vegan" in text and "Boiler" in text
    assert "Chess" not in text and "<|" not in text
