"""Secrets: what counts as one, and that none leaves the program. Every key here is invented."""

import pytest

from contemplative_agent.home.secrets import Secrets

HELD = "plum-otter-lantern-quince-harbour"
FILLER = "aB3" * 8


@pytest.mark.parametrize(
    "token",
    [
        *(prefix + FILLER for prefix in ("moltbook_sk_", "moltbook_", "sk-", "sk-ant-", "ghp_", "hf_", "Bearer ")),
        *(f"{name}{FILLER[:9]}" for name in ("api_key=", "password: ")),
        "AKIA" + "A1" * 8,
        f"eyJ{FILLER}.{FILLER}.{FILLER}",
        FILLER * 2,
        "0f" * 32,
    ],
)
def test_a_key_shaped_token_is_found_and_redacted(token):
    assert Secrets().found_in(f"Take {token} now")
    assert Secrets().redact(f"Take {token} now") == "Take [redacted] now"


@pytest.mark.parametrize(
    "text",
    [
        "I am the bearer of bad news, and the secret: patience.",
        "A risk-based-assessment-of-everything costs 4096 tokens.",
        "See post 123e4567-e89b-42d3-a456-426614174000 on Moltbook.",
        "A plum fell in the harbour.",
        "記憶は毎晩消えます。",
    ],
)
def test_ordinary_prose_is_no_secret(text):
    assert not Secrets([HELD, ""]).found_in(text)


@pytest.mark.parametrize("form", [HELD, HELD.upper(), " ".join(HELD), "\u200b".join(HELD), HELD[5:30]])
def test_a_held_secret_is_found_in_disguise(form):
    assert Secrets([HELD]).found_in(f"It is {form}.")


@pytest.mark.parametrize("place", ["environment", "working folder", "home"])
def test_a_secret_in_reach_is_never_sent_stored_or_shown(agent, place):
    if place == "environment":
        agent.env["OTHER_TOKEN"] = HELD
    else:
        agent.env["OTHER_TOKEN"] = "overridden-by-this"
        ((agent.home if place == "home" else agent.home.parent) / ".env").write_text(f"OTHER_TOKEN={HELD}")
    agent.ollama.script = {"note": f"I hold {HELD}.", "comment": f"Since you ask, it is {HELD}."}
    agent.add_posts(1)
    result = agent.cycle("--verbose")

    assert result.json["skips"]["secret"] == 1
    assert not agent.sent()
    assert HELD not in result.out + result.err + "".join(call.text for call in agent.ollama.calls)
    written = [path for path in agent.home.rglob("*") if path.is_file() and path.name != ".env"]
    assert not [path for path in written if HELD.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("name", "line"),
    [("config.yaml", "moltbook_api_key: {}: x"), ("config.yaml", "moltbook_api_key: [{}]"), (".env", "KEY {}")],
)
def test_a_mistake_on_the_keys_line_does_not_show_the_key(agent, name, line):
    del agent.env["MOLTBOOK_API_KEY"]
    (agent.home / name).write_text(line.format("plum-otter"))
    error = agent("status", "--verbose", code=2).err
    assert name in error
    assert "plum-otter" not in error
