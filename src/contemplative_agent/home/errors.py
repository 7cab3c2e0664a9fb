"""Failures that a person may have to read: each names its cause and its cure."""

import sqlite3

REBUILD = (
    "If agent.db is damaged, run `contemplative-agent rebuild`."
    " To keep the patterns, first restore agent.db alone from a backup."
)


class AgentError(Exception):
    """The program could not do its job. `reason` is the code under which logs count it."""

    exit_code = 1
    reason = "fault"

    def __init__(self, cause: str, cure: str = "", *, reason: str | None = None) -> None:
        super().__init__(f"{cause} {cure}".strip())
        self.cause = cause
        self.cure = cure
        if reason:
            self.reason = reason


class UsageError(AgentError):
    """A flag, a setting or a file that the person supplied is wrong."""

    exit_code = 2
    reason = "usage"


def explained(error: Exception, database: str = "agent.db") -> AgentError:
    if isinstance(error, AgentError):
        return error
    if isinstance(error, sqlite3.Error):
        cure = f"Check for a full disk. If {database} is damaged, restore it from a backup."
        if database == "agent.db":
            cure = f"Check for a full disk. {REBUILD}"
        return AgentError(f"The database {database} cannot be used: {error}.", cure)
    if isinstance(error, OSError):
        return AgentError(f"{error.filename or 'A file'}: {error.strerror}.", "Check disk space and permissions.")
    return AgentError(f"An unexpected {type(error).__name__} stopped the program.", "--verbose shows where.")
