"""The files that a search passes over: those that git ignores, and those whose names say that they hold secrets."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from pathspec import GitIgnoreSpec

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import decode_loosely, read_bytes

_SECRET = re.compile(
    r"""(?:.*/)?(?:
        \.(?:ssh|aws|gnupg|kube|secrets)/.* | \.docker/config\.json
      | (?!.*\.(?:example|sample|template|dist|pub)\Z)
        (?: \.env(?:rc)?(?:[._~-][^/]*)? | \.dev\.vars | id_(?:rsa|dsa|ecdsa|ed25519)[^/]*
          | [^/]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(?:\.backup)?)
          | [._](?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials) | credentials
          | (?:[^/]*[._-])?(?:secrets?|credentials|service[_-]?account|client_secret[^/]*)
            \.(?:json|ya?ml|toml|ini) ))""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_MOST_STARS = 8  # the library matches by regular expression, whose time grows with the power of their number


def holds_secrets(names: Iterable[str]) -> bool:
    return any(_SECRET.fullmatch(name) for name in names)


def up_to_the_repository(folder: Path) -> list[Path]:
    """From the repository's root down to `folder`, or `folder` alone if it is in none."""
    chain = [folder, *folder.parents]
    top = next((at for at, each in enumerate(chain) if (each / ".git").exists()), 0)
    return chain[top::-1]


def _spec(path: Path) -> GitIgnoreSpec:
    """A line that is no pattern is passed over, as git does."""
    patterns: list[Any] = []
    with suppress(UsageError, OSError):
        for line in decode_loosely(read_bytes(path)).splitlines() if path.is_file() else ():
            with suppress(ValueError, re.error):
                if line.count("*") <= _MOST_STARS:
                    patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


@dataclass(frozen=True)
class IgnoreRules:
    layers: tuple[tuple[str, GitIgnoreSpec], ...] = ()
    """Each folder with its rules, the outermost first."""

    @classmethod
    def above(cls, root: Path, cwd: Path) -> Self:
        """What holds in `root` from the folders above it. Nothing if it is ignored itself, since it was named."""
        chain = up_to_the_repository(root)
        if len(chain) == 1 and root.is_relative_to(cwd) and not (root / ".git").exists():
            chain = [folder for folder in (*reversed(root.parents), root) if folder.is_relative_to(cwd)]
        rules = cls()._with(chain[0], chain[0] / ".git" / "info" / "exclude")
        for folder, below in pairwise(chain):
            if (rules := rules.within(folder)).ignore(f"{below}/"):
                return cls()
        return rules

    def _with(self, folder: Path, file: Path) -> Self:
        spec = _spec(file)
        return type(self)((*self.layers, (f"{folder}/".replace("//", "/"), spec))) if len(spec) else self

    def within(self, folder: Path) -> Self:
        return self._with(folder, folder / ".gitignore")

    def ignore(self, path: str) -> bool:
        """A folder's path ends in a slash. The innermost rule that matches decides."""
        verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in reversed(self.layers))
        return next((verdict for verdict in verdicts if verdict is not None), False)
