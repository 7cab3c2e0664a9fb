"""The two ends of what pyproject.toml allows: the newest Python, and the oldest with the oldest dependencies."""

import re
import shutil
import tomllib
from collections.abc import Sequence
from pathlib import Path

from .private import cache_folder, download
from .process import Environment, SetupError, run, say, step

TEST_TOOLS = ("aiosmtpd", "hypothesis", "pytest", "pytest-xdist")
# What leans most on the standard library: files, archives, SQLite, HTTP, processes and the command line.
ON_NEWEST = (
    "tests/home",
    "tests/llm",
    "tests/operations/test_backup.py",
    "tests/operations/test_rescue.py",
    "tests/operations/test_export.py",
    "tests/gate/test_deciding.py",
    "tests/gate/test_value_files.py",
    "tests/session/test_cycle.py",
    "tests/session/test_running.py",
    "tests/learning/test_distill.py",
    "tests/legacy/test_patterns.py",
    "tests/console/test_deciding.py",
    "tests/experiments/test_dialogue.py",
    "tests/assistant/test_tools.py",
    "tests/assistant/test_mcp.py",
    "tests/released/test_homes.py",
    "tests/test_cli.py",
    "tests/test_loop.py",
)
# Each dependency is used by one of these. The extras come second, since they need later versions of the rest.
ON_OLDEST = (
    "tests/test_cli.py",
    "tests/test_loop.py",
    "tests/home/test_http.py",
    "tests/home/test_settings.py",
    "tests/gate/test_clauses.py",
    "tests/console/test_deciding.py",
    "tests/assistant/test_config.py",
    "tests/assistant/test_permissions.py",
)
ON_OLDEST_EXTRAS = (
    "tests/assistant/test_mcp.py",
    "tests/assistant/test_terminal.py",
    "tests/llm/test_conformance.py",
    "tests/operations/test_notices.py",
)


def floors(requirements: Sequence[str]) -> list[str]:
    """Each requirement pinned to the oldest version that it allows."""
    if unbounded := [line for line in requirements if ">=" not in line]:
        raise SetupError(f"{unbounded[0]} has no oldest version in pyproject.toml. Give it one, with >=.")
    return [re.sub(r">=([^,;]+)[^;]*", r"==\1", line, count=1) for line in requirements]


def test_on(end: str, root: Path, env: Environment, chosen: Sequence[str]) -> int:
    """`chosen` are arguments for pytest in place of the usual tests. Everything is installed afresh."""
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    if end == "newest":
        python, rounds = "python", [([*project["dependencies"], *extras], ON_NEWEST)]
    else:
        python = f"python {project['requires-python'].removeprefix('>=')}.*"
        rounds = [(floors(project["dependencies"]), ON_OLDEST), (floors(extras), ON_OLDEST_EXTRAS)]
    cache = cache_folder()
    prefix = cache / f"python-{end}"
    shutil.rmtree(prefix, ignore_errors=True)
    download(cache, "python", python, prefix, cache / "conda-pythons")
    env = {name: value for name, value in env.items() if name != "PYTHONDONTWRITEBYTECODE"}  # pip compiles nothing
    program = prefix / "bin" / "python"
    pip = [program, "-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "--prefer-binary"]
    failure = "pip failed, as shown above. Check the network, and that the versions in pyproject.toml fit together."
    for number, (requirements, tests) in enumerate(rounds):
        step([*pip, *requirements, *(() if number else (*TEST_TOOLS, "-e", root))], failure)
        say(f"==> pytest on the {end} versions: {' '.join(requirements)}")
        # A user would see the first kind of warning, and the second is tomorrow's failure.
        strict = ["-o", "filterwarnings=error::UserWarning\nerror::DeprecationWarning:(contemplative|self)_agent"]
        arguments = chosen or ("-n", "auto", "--maxprocesses", "2", *tests)
        if status := run([program, "-m", "pytest", *strict, *arguments], env, root):
            return status
    return 0
