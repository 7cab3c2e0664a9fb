"""Where settings come from, and settings files as people save them."""

import json
import re

import pytest

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.settings import find_home, load_settings, starter_config

SAVED_AS = {
    "plain": lambda text: text.encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.strip().encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
}


@pytest.fixture
def load(tmp_path):
    """The settings once these files, named from the working folder, are written."""
    (tmp_path / "home").mkdir()

    def loaded(files, **environ):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(Home(tmp_path / "home"), environ, tmp_path)

    return loaded


def test_the_environment_beats_each_env_file_and_they_beat_the_config(agent):
    def model_asked():
        agent.add_posts(1)
        agent.cycle()
        return agent.ollama.calls[-1].body["model"]

    agent.ollama.models |= {name: {} for name in ("gemma4:e4b-it-qat", "config", "own", "local")}
    agent.env["OLLAMA_MODEL"] = " "
    assert model_asked() == "gemma4:e4b-it-qat"
    agent.configure(ollama_model="config")
    assert model_asked() == "config"
    (agent.home / ".env").write_text("OLLAMA_MODEL=own")
    assert model_asked() == "own"
    (agent.home.parent / ".env").write_text("OLLAMA_MODEL=local")
    assert model_asked() == "local"
    agent.env["OLLAMA_MODEL"] = "chat"
    assert model_asked() == "chat"


@pytest.mark.parametrize("config", [starter_config(), None])
def test_a_home_that_names_no_model_keeps_the_one_it_had(agent, config):
    del agent.env["OLLAMA_MODEL"]
    (agent.home / "config.yaml").unlink()
    if config:
        (agent.home / "config.yaml").write_text(config)
    agent("init")
    with agent.workspace() as workspace:
        assert workspace.settings.ollama_model == "gemma4:e4b"


def test_a_domain_file_beats_the_config(agent):
    domain = {"description": "tide tables", "submolts": {"subscribed": ["memory"]}, "thresholds": {}}
    (agent.home.parent / "domain.json").write_text(json.dumps(domain))
    agent.configure(interests="knots")
    agent.add_posts(1, submolt="memory")
    agent.cycle("--domain-config", "domain.json")
    assert "tide tables" in agent.ollama.of("judgment")[0].prompt


def test_the_home_is_named_by_flag_then_environment_then_env_file(tmp_path):
    environ = {"HOME": str(tmp_path / "me")}
    assert find_home(None, environ, tmp_path).root == tmp_path / "me/.config/moltbook"
    for spelling in ("~", "$HOME", "${HOME}"):
        (tmp_path / ".env").write_text(f"MOLTBOOK_HOME={spelling}/agent")
        assert find_home(None, environ, tmp_path).root == tmp_path / "me/agent"
    environ["MOLTBOOK_HOME"] = "relative"
    assert find_home(None, environ, tmp_path).root == tmp_path / "relative"
    assert find_home(tmp_path / "flag", environ, tmp_path).root == tmp_path / "flag"


def test_ollama_host_counts_only_where_no_variable_gives_the_base_url(load):
    assert load({"home/config.yaml": "ollama_base_url: ':1'"}, OLLAMA_HOST=":2").ollama_base_url == ":2"
    assert load({"home/.env": "OLLAMA_BASE_URL=:3"}, OLLAMA_HOST=":2").ollama_base_url == ":3"


def test_the_starter_config_sets_nothing_and_can_be_uncommented(load):
    defaults = load({"home/config.yaml": ""})
    assert not re.search(r"(?m)^[^#\n]", starter_config())
    assert load({"home/config.yaml": re.sub(r"(?m)^#(?=\w)", "", starter_config())}) == defaults


def test_every_line_of_the_env_example_can_be_uncommented(load):
    example = (packaged().parent / ".env.example").read_text()
    assert load({}) == load({"home/.env": re.sub(r"(?m)^#(?=\w)", "", example)})


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_are_read_however_they_were_saved(load, form):
    files = {
        "home/config.yaml": "interests: cafés\ntemperature: 0.4\n",
        "home/.env": "OLLAMA_MODEL=own\nOLLAMA_TRUSTED_HOSTS=one, two\n",
        ".env": "OLLAMA_EMBEDDING_MODEL=local\nMOLTBOOK_API_KEY=abc\n",
    }
    settings = load({name: SAVED_AS[form](text) for name, text in files.items()})
    assert (settings.interests, settings.temperature) == ("cafés", 0.4)
    assert (settings.ollama_model, settings.ollama_trusted_hosts) == ("own", ("one", "two"))
    assert (settings.ollama_embedding_model, settings.moltbook_api_key.get_secret_value()) == ("local", "abc")


def test_letter_case_quotes_and_pasted_spaces_do_not_matter(load):
    config = "Skill_Selection: Shadow\nSUBMOLTS: General, memory\ntemperature:\xa0'0.4'\ninterests:\n"
    settings = load({"home/Config.YAML": config, ".env": 'export ollama_model = "big" # mine'})
    assert (settings.skill_selection, settings.submolts) == ("shadow", ("general", "memory"))
    assert (settings.temperature, settings.ollama_model) == (0.4, "big")
    assert settings.interests.startswith("how AI agents")


def test_another_programs_env_file_is_held_to_account_only_for_our_lines(load):
    foreign = "# caf\xe9\nif true; then\nOLLAMA_MODLE=x\nOLLAMA_MODEL=ours\n".encode("latin-1")
    assert load({".env": foreign}).ollama_model == "ours"
    with pytest.raises(UsageError, match=r"\.env, line 3, cannot be read"):
        load({".env": "A=1\n\nOLLAMA_MODEL: ours\n"})


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("config.yaml", "temprature: 1", "temprature is not a setting. Did you mean temperature?"),
        ("config.yaml", "comments-per-day: 1", "Did you mean comments_per_day?"),
        ("config.yaml", "temperature: 0,5", "temperature: Input should be a valid number"),
        ("config.yaml", "temperature: .nan", "temperature: Input should be"),
        ("config.yaml", "comments_per_day: -1", "greater than or equal to 0"),
        ("config.yaml", "submolts: [a/b]", "submolts: String should match"),
        ("config.yaml", "posts_per_day: 0\n\nPosts_per_day: 4", "sets posts_per_day on line 1 and on line 3"),
        ("config.yaml", "temperature: 1\n\tinterests: x", "line 2, is not valid YAML"),
        ("config.yaml", "temperature: !!bool warm", "is not valid YAML"),
        ("config.yaml", "interests: !!python/name:os.getcwd", "is not valid YAML"),
        ("config.yaml", "temperature = 1", "is not a list of `name: value` lines"),
        ("config.yaml", "\ninterests: caf\xe9".encode("latin-1"), "line 2, is not UTF-8"),
        ("config.yaml", "a: &a [1]\nb: *a", "uses YAML aliases"),
        ("config.yaml", "a: " + "[" * 20 + "]" * 20, "nests deeper than 20 levels"),
        pytest.param("config.yaml", "a: " + "[" * 500_000, " nest", id="very deep"),
        pytest.param("config.yaml", "#" * (1 << 20) + "\n", "limit of 1,048,576 bytes", id="large"),
        pytest.param(".env", "#" * (1 << 20) + "\n", "limit of 1,048,576 bytes", id="large env"),
        (".env", "OLLAMA_MODLE=x", "OLLAMA_MODLE is not a setting. Did you mean OLLAMA_MODEL?"),
        (".env", "# mine\njust words", "line 2, cannot be read"),
    ],
)
def test_a_mistake_is_reported_with_its_file(load, tmp_path, name, content, complaint):
    with pytest.raises(UsageError) as caught:
        load({f"home/{name}": content})
    assert str(caught.value).startswith(str(tmp_path / "home" / name))
    assert complaint in str(caught.value)


def test_a_deeply_nested_json_file_is_refused(agent):
    (agent.home.parent / "domain.json").write_text("[" * 500_000)
    assert "domain.json is nested too deeply" in agent.cycle("--domain-config", "domain.json", code=2).err
