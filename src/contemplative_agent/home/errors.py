"""Failures that a person may have to read: each names its cause and its cure."""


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
