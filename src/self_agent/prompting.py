"""The prompt files, and what `--values` adds to the system prompt."""

from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import markdown_files, read_bytes
from contemplative_agent.home.paths import Home
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.values.documents import parse_document


def load_prompts(home: Path) -> Prompts:
    """A file of the same name in the home's `prompts/` replaces the packaged one."""
    return Prompts(home / "prompts", defaults=markdown_files(Path(__file__).with_name("prompts")))


def adopted_values(root: Path) -> str:
    """The live identity and constitution. No other file of that home is opened, and none is written."""
    identity = Home(root).identity
    paths = [*([identity] if identity.is_file() else []), *markdown_files(root / "constitution")]
    if not (text := "\n\n".join(parse_document(str(path), read_bytes(path)).body for path in paths).strip()):
        raise UsageError(f"{root} holds no identity or constitution.", "Give --values a contemplative-agent home.")
    return text
