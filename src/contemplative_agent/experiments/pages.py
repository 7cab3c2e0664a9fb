"""Self-contained HTML pages: no script, nothing fetched, and every text escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.text import count, inert


def write_page(path: Path, template: str, /, **fields: object) -> None:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    write_atomic(path, inert(pages.get_template(f"{template}.html").render(count=count, **fields)).encode())
