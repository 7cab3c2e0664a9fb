import pytest

from self_agent.config import Permissions, ProviderSettings, load_config
from self_agent.provider import choose
from self_agent.tools.permissions import Policy
from tests.assistant.driver import call


def test_the_order_of_providers():
    environ = {"OPENAI_API_KEY": "o", "DEEPSEEK_API_KEY": "d", "ANTHROPIC_API_KEY": "a"}
    assert choose(ProviderSettings(provider="ollama"), environ).api_key == ""
    assert choose(ProviderSettings(provider="openai-compatible"), environ).api_key == ""
    for name in ("anthropic", "deepseek", "openai"):
        choice, variable = choose(ProviderSettings(), environ), f"{name.upper()}_API_KEY"
        assert (choice.provider, choice.api_key, choice.why) == (name, name[0], f"{variable} is set")
        environ[variable] = " "
    assert choose(ProviderSettings(), environ).provider == "ollama"


def test_nothing_is_read_from_the_working_folder(assistant):
    assistant.write(".env", "OLLAMA_MODEL=planted\n")
    for name in ("config.toml", ".self-agent/config.toml"):
        assistant.write(name, '[permissions]\nallow = ["bash"]\n')
    assistant.write("re.py", "raise SystemExit('planted')")
    bash, grep = assistant.use(call("bash", command="true"), call("grep", pattern="System"))
    assert (bash[:7], grep[:7]) == ("Not run", "re.py:1")
    assert assistant.chats[0].body["model"] != "planted"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_config_as_people_save_it(tmp_path, encoding):
    text = '# é\r\n[Provider]\r\nProvider = "Ollama"\r\nmax-tokens = 99\r\n[permissions]\r\nallow = "edit"\r\n'
    (tmp_path / "Config.toml").write_bytes(text.encode(encoding))
    config = load_config(tmp_path)
    assert (config.provider.provider, config.provider.max_tokens, config.permissions.allow) == ("ollama", 99, ("edit",))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[provider]\nmodle = 'x'", "Did you mean model?"),
        ("[permission]\ndeny = ['bash']", "Did you mean permissions?"),
        ("[permissions]\ndeny = ['bsah(rm *)']", "Did you mean bash?"),
        ("[permissions]\ndeny = ['rm -rf']", "is not a rule"),
        ("[provider]\nheadroom = 18", "provider.headroom"),
        ("[provider]\napi_key = 'hush-hush'", "Set provider"),
        ("[provider]\napi_key = hush-hush", "line 2"),
        ("[provider]\nprovider = 'openai'", "OPENAI_API_KEY"),
        ("[[mcp_servers]]\nname = 'a'", "either command or url"),
        ("[mcp_servers]\nname = 'a'", "[[mcp_servers]]"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 300_000, "larger than", id="large"),
    ],
)
def test_a_wrong_config_names_cause_and_cure(assistant, text, said):
    (assistant.home / "config.toml").write_text(text)
    ran = assistant.run("ask", "Hi")
    assert (ran.code, assistant.vendor.requests) == (2, [])
    assert said in ran.err.splitlines()[-1]
    assert "hush" not in ran.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\n[provider]\nmodel = 'm' # why",
        "[permissions] # mine\r\n# allow = []\r\ndeny = ['git']\r\n",
        "[permissions]\nallow = [\n  'edit', # ] why\n]\n",
        "[Permissions]\nAllow = ['edit'] # why\n",
        "[permissions]\nallow = 'edit'\n",
        "permissions.deny = ['git']\n",
        "permissions = { deny = ['git'] }\n",
        "permissions.deny = ['git']\n[provider]\nmodel = 'm'\n",
    ],
)
def test_always_is_saved_and_every_other_character_kept(tmp_path, text, encoding):
    (path := tmp_path / "config.toml").write_bytes(text.encode(encoding))
    rule = 'bash(echo "é\\*")'
    Policy(Permissions(), tmp_path, tmp_path).remember(rule)
    assert rule in load_config(tmp_path).permissions.allow
    saved = path.read_bytes().decode(encoding)
    remaining = iter(saved)
    assert all(character in remaining for character in text)
    assert "\r" not in text or saved.count("\n") == saved.count("\r\n")
