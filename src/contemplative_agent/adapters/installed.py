"""The platform that `platform` in config.yaml names, where that is not Moltbook: an installed package's entry point."""

from collections.abc import Callable
from importlib.metadata import entry_points
from urllib.parse import urlsplit

from contemplative_agent.home.binding import permitted
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.http import is_loopback
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.settings import MOLTBOOK
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.platform import Platform, PlatformSetup

GROUP = "contemplative_agent.platforms"
_METHODS = [name for name in vars(Platform) if not name.startswith("_")]


def load_adapter(name: str) -> Callable[[PlatformSetup], Platform]:
    """No other adapter's code is loaded."""
    installed = entry_points(group=GROUP)
    found = {point.value: point for point in installed if point.name.lower() == name}
    if not found:
        cure = suggest(name, {MOLTBOOK, *(point.name.lower() for point in installed)})
        raise UsageError(f"No platform {name} is installed.", f"Install its package beside this program. {cure}")
    if len(found) > 1:
        raise UsageError(f"Several packages offer the platform {name}: {', '.join(sorted(found))}.", "Keep one.")
    try:
        adapter: Callable[[PlatformSetup], Platform] = next(iter(found.values())).load()
    except Exception as error:
        cause = f"The adapter for {name} cannot be loaded: {type(error).__name__}: {one_line(str(error), 200)}."
        raise UsageError(cause, "Install its package again.") from error
    return adapter


def open_installed(workspace: Workspace, *, paced: bool = True) -> Platform:
    """Raises unless the home may use it."""
    settings, name = workspace.settings, workspace.settings.platform
    key = settings.platform_api_key.get_secret_value().strip() if settings.platform_api_key else ""
    adapter = load_adapter(name)
    try:
        platform = adapter(
            PlatformSetup(settings.platform_options, key, workspace.home.root, settings.platform_timeout)
        )
    except AgentError:
        raise
    except Exception as error:
        detail = one_line(Secrets([key]).redact(str(error)), 200)
        cause = f"The adapter for {name} did not start: {type(error).__name__}: {detail}."
        raise UsageError(cause, "Check platform_options in config.yaml, and PLATFORM_API_KEY.") from error
    if lacking := [member for member in ("origin", *_METHODS) if not hasattr(platform, member)]:
        raise UsageError(f"The adapter for {name} lacks {', '.join(lacking)}.", "Upgrade it, or tell its author.")
    origin = urlsplit(permitted(workspace, platform.origin))
    if not paced and origin.scheme != "file" and not is_loopback(origin.hostname):
        raise UsageError("--no-pacing is for a platform on this machine only.", "Leave it out.")
    return platform
