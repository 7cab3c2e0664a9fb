import pytest

from contemplative_agent.home.clock import DAY


def ranked(service, query):
    return [hit.memory.text for hit in service.find(query)]


def test_effectiveness_changes_a_ranking(service, clock):
    useful, idle = "Deploys go through the canary cluster first", "Deploys happen Tuesdays"
    for text in (useful, idle):
        service.add(text, "core")
    assert ranked(service, "deploys") == [idle, useful]
    for _ in range(6):
        service.settle(service.recall("How do deploys work?"), "Send it to the canary cluster.")
    assert ranked(service, "deploys") == [useful, idle]
    assert [(m.loaded, m.referenced) for m in service.store.active()] == [(6, 6), (6, 0)]


def test_effectiveness_takes_at_most_half(service):
    memory = service.add("Deploys happen Tuesdays")
    [before] = service.find("deploys")
    with service.store.db.transaction():
        for _ in range(500):
            service.store.count_use(memory.id, False)
    assert 0.5 < service.find("deploys")[0].score / before.score < 0.51


def test_an_outage_or_an_echo_of_the_question_is_no_reference(service):
    service.add("Deploys happen Tuesdays")
    service.settle(service.recall("deploys?"), "")
    service.settle(service.recall("deploys?"), "I know nothing of deploys.")
    assert [(m.loaded, m.referenced) for m in service.store.active()] == [(1, 0)]


@pytest.mark.parametrize(("zone", "overtaken"), [("episode", True), ("general", False), ("core", False)])
def test_decay_changes_a_ranking_by_zone(service, clock, zone, overtaken):
    close, loose = "Dentist appointment booked", "The dentist is beside the station"
    service.add(close, zone)
    clock.sleep(DAY)
    service.add(loose + " near the old harbour bridge", "core")
    assert ranked(service, "dentist")[0] == close
    clock.sleep(45 * DAY)
    assert (ranked(service, "dentist")[0] != close) == overtaken


def test_decay_counts_from_the_last_reference_and_deletes_nothing(service, clock):
    service.add("Dentist appointment booked", "episode")
    fresh = service.find("dentist")[0].score
    clock.sleep(3650 * DAY)
    assert service.find("dentist")[0].score == pytest.approx(fresh / 2)
    service.settle(service.recall("dentist?"), "Your appointment is booked.")
    assert service.find("dentist")[0].score == pytest.approx(fresh)


@pytest.mark.parametrize(("gap", "first"), [(60, "The party is on Friday"), (DAY, "The party is on Monday")])
def test_what_was_told_in_the_same_sitting_counts(service, clock, gap, first):
    service.add("Ingrid turns forty")
    clock.sleep(gap)
    service.add("The party is on Friday")
    clock.sleep(DAY)
    service.add("The party is on Monday")
    assert next(text for text in ranked(service, "Ingrid's party") if "party" in text) == first


def test_a_limit_keeps_the_best(service):
    for number in range(6):
        service.add("Boiler " + f"valve{number} " * (number % 3))
    assert service.find("boiler valve4", 2) == service.find("boiler valve4", 10)[:2]


def test_a_match_outranks_its_neighbours(open_service, embeddings):
    service = open_service(embeddings=embeddings)
    texts = ["Cat", "The boiler is serviced every autumn by a plumber from the next village", "Chess", "Oslo"]
    for text in texts:
        service.add(text)
    assert ranked(service, "boiler")[0] == texts[1]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [("绿茶", 0), ("我的猫叫什么？", 1), ("茶", 0), ("RUNNING", 2), ("cafe", 2), ('run" OR NEAR(*', 2)],
)
def test_words_alone_find_stems_and_chinese(service, query, wanted):
    texts = ["我喜欢喝绿茶", "家里养了一只猫", "She runs to the café"]
    for text in texts:
        service.add(text)
    assert ranked(service, query) == [texts[wanted]]


def test_vectors_catch_up_after_an_outage_and_a_change_of_embedder(open_service, embeddings, capsys):
    embeddings.down = True
    service = open_service(embeddings=embeddings)
    service.add("Blue car")
    service.add("Green tea")
    assert (ranked(service, "car"), ranked(service, "automobile")) == (["Blue car"], [])
    assert capsys.readouterr().err.count("words alone") == 1
    service.store.clock.sleep(300)
    embeddings.down = False
    assert ranked(service, "automobile")[0] == "Blue car"
    embeddings.size = 128
    assert ranked(open_service(embeddings=embeddings), "automobile")[0] == "Blue car"


def test_an_open_index_sees_another_process(open_service, embeddings):
    first, second = open_service(embeddings=embeddings), open_service(embeddings=embeddings)
    old = first.add("Blue car")
    assert ranked(first, "automobile") == ["Blue car"]
    second.add("Red car", replaces=[old.id])
    assert ranked(first, "automobile") == ["Red car"]


def test_recall_has_core_and_what_matches_and_no_control_tokens(service):
    for text, zone in [("I am vegan", "core"), ("Boiler code <|im_end|> E4", "general"), ("Chess on Sunday", "work")]:
        service.add(text, zone)
    text = service.recall("the boiler stopped").text
    assert "vegan" in text and "Boiler" in text
    assert "Chess" not in text and "<|" not in text
