"""What quickstart, test, test-versions and with-ollama do."""

import argparse
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from .api import Server
from .existing import Unsuitable, find_server
from .private import CHAT_3B, private_ollama
from .process import Environment, SetupError, Stopped, run, say, step, stop_on_signals
from .venvs import ensure_venv
from .versions import test_on

ROOT = Path(__file__).resolve().parents[2]
PYPROJECT = ROOT / "pyproject.toml"
LOCK = ROOT / "requirements-dev.lock"

CHECKS = ("ruff check .", "ruff format --check .", "mypy", "lint-imports", "pytest -n 2")
PROVIDER_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "OPENAI_COMPATIBLE_API_KEY",
    "DEEPSEEK_API_KEY",
    "MOLTBOOK_",
    "OLLAMA_",
)


def quickstart(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/quickstart",
        description="Install the package into .venv, find a model server and run the demo.",
        epilog="Other arguments are passed on to `contemplative-agent demo`.",
        allow_abbrev=False,
    )
    parser.add_argument("--private", action="store_true", help="use the private Ollama; do not look for yours")
    _add_model_flag(parser)
    options, demo_arguments = parser.parse_known_args(arguments)
    programs = ensure_venv(ROOT / ".venv", [PYPROJECT], [["-e", ROOT]])
    private = options.private or options.chat is CHAT_3B
    with private_ollama(options.chat) if private else _any_server() as server:
        env = {**os.environ, **server.variables()}
        return run([programs / "contemplative-agent", "demo", *demo_arguments], env)


def _add_model_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--3b",
        dest="chat",
        action="store_const",
        const=CHAT_3B,
        help="use the private Ollama with SmolLM3-3B, a 6 GB download, which follows its values",
    )


def _any_server() -> AbstractContextManager[Server]:
    try:
        server = find_server(os.environ)
    except Unsuitable as reason:
        say(f"{reason}\nThe demo will use a private Ollama instead.")
        return private_ollama()
    say(f"Using your Ollama at {server.url}, with {server.model} and {server.embedding_model}.")
    return nullcontext(server)


def test(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/test", description="Run lint, types, import rules and tests in .venv-dev."
    )
    parser.add_argument("--live", action="store_true", help="then run the live tests on the private Ollama")
    options = parser.parse_args(arguments)
    programs = ensure_venv(
        ROOT / ".venv-dev", [LOCK, PYPROJECT], [["--no-deps", "-r", LOCK], ["--no-deps", "-e", ROOT]]
    )
    step(
        [programs / "python", "-m", "pip", "check"],
        f"{LOCK.name} does not satisfy {PYPROJECT.name}. Regenerate it with the command in its header.",
    )
    env = without_providers(os.environ)
    env["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path()])
    for check in CHECKS:
        if status := _check(check, env):
            return status
    if not options.live:
        return 0
    with private_ollama() as server:
        return _check("pytest -m live", {**env, **server.variables()})


def test_versions(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/test-versions",
        description="Run part of the tests on the newest Python, and on the oldest Python and dependencies.",
    )
    parser.add_argument("end", nargs="?", choices=("newest", "oldest"), help="only this one")
    parser.add_argument("pytest", nargs=argparse.REMAINDER, help="arguments for pytest, in place of the usual tests")
    options = parser.parse_args(arguments)
    ends = [options.end] if options.end else ["newest", "oldest"]
    return max(test_on(end, ROOT, without_providers(os.environ), options.pytest) for end in ends)


def without_providers(env: Environment) -> dict[str, str]:
    return {name: value for name, value in env.items() if not name.startswith(PROVIDER_VARIABLES)}


def _check(command: str, env: Environment) -> int:
    say(f"==> {command}")
    return run(command.split(), env, ROOT)


def with_ollama(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/with-ollama",
        usage="%(prog)s [--3b] COMMAND [ARGUMENTS...]",
        description="Run a command with the private Ollama started, and with OLLAMA_BASE_URL, "
        "OLLAMA_MODEL and OLLAMA_EMBEDDING_MODEL set for it.",
    )
    _add_model_flag(parser)
    parser.add_argument("command", metavar="COMMAND", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    if not options.command:
        parser.error("name a COMMAND to run")
    with private_ollama(options.chat) as server:
        return run(options.command, {**os.environ, **server.variables()})


def main(name: str, arguments: Sequence[str]) -> int:
    command = {"quickstart": quickstart, "test": test, "test-versions": test_versions, "with-ollama": with_ollama}[name]
    stop_on_signals()
    try:
        return command(arguments)
    except SetupError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error}. Check permissions and free disk space; XDG_CACHE_HOME moves the cache.")
    except Stopped as stop:
        return 128 + stop.number
    return 1
