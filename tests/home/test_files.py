import pytest

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import decode
from contemplative_agent.home.journal import append_line, read_records

TEXTS = ["# 原則\n私は聞く。\n", "Café rules apply to “everyone”.\n", "a"]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_unicode_encoding_opens_with_its_mark(text, codec):
    assert decode(f"\ufeff{text}".encode(codec), "a.md") == text


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_opens_without_a_mark(text, codec):
    assert decode(text.encode(codec), "a.md") == text


@pytest.mark.parametrize(
    ("text", "codec"),
    [("Café", "cp1252"), ("私は聞く。", "shift_jis"), ("Я слушаю", "cp1251"), ("“I listen.”", "utf-16-le")],
)
def test_what_cannot_be_told_is_refused_and_not_misread(text, codec):
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        decode(text.encode(codec), "a.md")


@pytest.mark.parametrize("text", ["“I listen.”", "私は聞く。\nI listen.\n", "Я слушаю тебя.\n", "“Café rules.”"])
@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_is_named_where_its_first_letter_hides_it(text, codec):
    with pytest.raises(UsageError) as caught:
        decode(text.encode(codec), "a.md")
    assert "probably UTF-16 without a byte-order mark" in caught.value.cause
    assert caught.value.cure == "Save it as UTF-8, or as UTF-16 with a byte-order mark."


def test_a_log_that_a_power_cut_began_with_zero_bytes_stays_utf_8(tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_bytes(bytes(64))
    append_line(log, {"ts": "now"}, durable=False)
    assert log.read_bytes().endswith(b'\n{"ts": "now"}\n')
    assert list(read_records(log)) == [{"ts": "now"}]
