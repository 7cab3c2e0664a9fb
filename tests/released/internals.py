"""The only internal names that these tests use. When one moves, change it here and nowhere else in this folder."""

import typer

from contemplative_agent.cli.main import build_app as build_agent
from contemplative_agent.console.app import create_app
from contemplative_agent.console.guards import Launch
from contemplative_agent.home.migrations import MIGRATIONS as MIGRATIONS
from self_agent.cli import build_app as build_assistant


def programs():
    apps = {"contemplative-agent": build_agent(), "self-agent": build_assistant()}
    return {name: typer.main.get_command(app) for name, app in apps.items()}


def page_routes():
    """Each route's path after the secret token, with its methods."""
    launch = Launch()
    rules = create_app(None, launch).url_map.iter_rules()
    return [(rule.rule.removeprefix(f"/{launch.token}"), rule.methods) for rule in rules]
