"""Describe the commands, page routes, Python names and settings on offer, and find what a release had and they lack."""

import ast
import dataclasses
import enum
import importlib
import inspect
import re
from pathlib import Path

import typer

from contemplative_agent.home.errors import AgentError
from contemplative_agent.values.gate import Gate
from tests.released import internals

EXAMPLES = Path(__file__).with_name("examples")
DOCUMENTED = {
    "cli.main": "main",
    "cli.context": "Context",
    "home.errors": "AgentError UsageError",
    "home.workspace": "Workspace",
    "llm.backend": "LLMBackend EmbeddingBackend Request Reply ModelUnavailable BadAnswer",
    "llm.mind": "open_mind Mind",
    "social.platform": "Platform RateLimited Halt Suspended PlatformError",
    "social.session": "Session Plan",
    "memory.episodes": "EpisodeLog",
    "learning.distill": "Distiller",
    "values.gate": "Gate StaleProposal",
    "values.proposal": "Proposal Edit",
    "evidence.inbox": "waiting_items find_item",
    "evidence.drift": "compare",
    "evidence.verify": "verify",
    "sandbox": "Sandbox serve",
}
REQUIRED = "(required)"


def plain(value):
    """A default as text that is the same in every process."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or isinstance(value, str | int | float | tuple):
        return repr(value)
    return "(an object)"


def choices(command, parameter):
    shown, _ = parameter.get_help_record(typer.Context(command)) or ("", "")
    listed = re.search(r"<(\S+\|\S+)>", shown)
    return listed[1].split("|") if listed else []


def command_facts(name, command):
    yield name, "command"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        spellings = [*parameter.opts, *parameter.secondary_opts]
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter)}"]
        for spelling in spellings:
            key = f"{name}: {spelling}"
            yield key, REQUIRED if parameter.required else plain(parameter.default)
            yield f"{key} takes", 0 if getattr(parameter, "is_flag", False) else parameter.nargs
            if parameter.multiple:
                yield f"{key} repeats", True
            for choice in choices(command, parameter):
                yield f"{key} {choice}", "choice"
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_facts(f"{name} {word}", inner)


def signature_facts(name, function):
    yield name, "callable"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        key = f"{name}: {parameter.name}"
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name}: {parameter.kind.name}", "any number"
            continue
        yield key, REQUIRED if parameter.default is parameter.empty else plain(parameter.default)
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{key} place", place
        if parameter.kind != parameter.POSITIONAL_ONLY:
            yield f"{key} by name", True


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith(("contemplative_agent", "self_agent"))


def class_facts(name, cls, instance=None):
    yield name, "callable"
    is_protocol = getattr(cls, "_is_protocol", False)
    if hasattr(cls, "model_fields") or (inspect.isfunction(cls.__init__) and not is_protocol):
        yield from signature_facts(name, cls)
    bases = list(filter(is_ours, cls.__mro__))
    members = {member for base in bases for member in (*vars(base), *inspect.get_annotations(base))}
    members |= set(getattr(instance, "__dict__", ()))
    if issubclass(cls, Exception):
        yield from ((f"{name} is a {base.__name__}", True) for base in bases)
    for member in sorted(members - {"model_config"}):
        if member.startswith("_"):
            continue
        if is_protocol:
            yield f"{name}: implement {member}", REQUIRED
        found = getattr(cls, member, None)
        is_field = dataclasses.is_dataclass(cls) and member in cls.__dataclass_fields__
        if inspect.isroutine(found) and not is_field:
            yield from signature_facts(f"{name}.{member}", found)
        else:
            yield f"{name}.{member}", "attribute"


def public_names():
    names = {("self_agent.cli", "main")}
    for module, words in DOCUMENTED.items():
        names |= {(f"contemplative_agent.{module}", word) for word in words.split()}
    for example in EXAMPLES.iterdir():
        for node in ast.walk(ast.parse(example.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("contemplative_agent"):
                names |= {(node.module, alias.name) for alias in node.names}
    return sorted(names)


def python_facts(agent, workspace):
    error = AgentError("A cause.", "A cure.")
    gate = Gate(workspace)
    instances = {type(each): each for each in (workspace, gate, agent.sandbox, error)}
    for module, word in public_names():
        thing = getattr(importlib.import_module(module), word)
        if inspect.isclass(thing):
            yield from class_facts(f"{module}.{word}", thing, instances.get(thing))
        else:
            yield from signature_facts(f"{module}.{word}", thing)
    for key, fact in class_facts("Gate.history", type(gate.history), gate.history):
        if not key.startswith("Gate.history:"):  # only a gate constructs one
            yield key, fact


def describe(agent):
    """One flat table. A key `OWNER: PARAMETER` holds the parameter's default."""
    facts = {}
    for name, command in internals.programs().items():
        facts.update(command_facts(name, command))
    for path, methods in internals.page_routes():
        unnamed = re.sub(r"<(path:)?[^>]*>", r"<\1>", path)
        for method in sorted(methods - {"HEAD", "OPTIONS"}):
            facts[f"{method} {unnamed}"] = "route"
    with agent.workspace() as workspace:
        facts.update(python_facts(agent, workspace))
        facts.update({f"config.yaml {name}": "setting" for name in type(workspace.settings).model_fields})
    return facts


def breaks(released, today):
    """What would stop a program that was written against `released`."""
    found = []
    for key, fact in released.items():
        if key not in today:
            found.append(f"{key} is gone")
        elif fact not in (today[key], REQUIRED):
            found.append(f"{key} was {fact} and is {today[key]}")
    for key, fact in today.items():
        if fact == REQUIRED and key not in released and key.partition(": ")[0] in released:
            found.append(f"{key} is new and required")
    return found
