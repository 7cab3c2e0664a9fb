"""Rules for the shape of the source that import-linter's contracts do not hold."""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted(SOURCE.rglob("*.py"))
}


def nodes(kind):
    return [(module, node) for module, tree in MODULES.items() for node in ast.walk(tree) if isinstance(node, kind)]


def shared(places):
    return {name: sorted(modules) for name, modules in places.items() if len(modules) > 1}


def test_no_import_circle():
    """Imports inside functions count."""
    imports = defaultdict(set)
    for module, node in nodes(ast.ImportFrom):
        imports[module] |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)} & MODULES.keys()
    for module, node in nodes(ast.Import):
        imports[module] |= {alias.name for alias in node.names} & MODULES.keys()
    assert any(imports.values())
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as circle:
        pytest.fail(" <- ".join(circle.args[1]))


def test_each_table_has_its_sql_in_one_module():
    """A join lives with the owner of its main table, so a table that is only joined does not count."""
    users = defaultdict(set)
    for module, node in nodes(ast.Constant):
        if isinstance(node.value, str) and "CREATE TABLE" not in node.value:
            for table in re.findall(r"\b(?:FROM|INTO|UPDATE) (?!sqlite_)([a-z_]+)\b(?!\()", node.value):
                users[module.partition(".")[0], table].add(module)
    assert {"proposals", "state"} <= {table for _, table in users}
    assert shared(users) == {}


def test_state_is_read_and_written_only_through_its_typed_declaration():
    callers = {
        module
        for module, node in nodes(ast.Attribute)
        if node.attr in ("get", "put") and re.search(r"(^|[._])db$", ast.unparse(node.value))
    }
    assert callers == {"contemplative_agent.home.database"}


def test_no_class_name_is_used_twice():
    places = defaultdict(set)
    for module, node in nodes(ast.ClassDef):
        places[node.name].add(module)
    assert shared(places) == {}


def test_no_branch_on_the_wording_of_a_message():
    """A phrase is looked for only in what has a stored or foreign format. Messages have reason codes."""
    constants = {
        ast.unparse(node.targets[0]): node.value
        for _, node in nodes(ast.Assign)
        if ast.unparse(node.targets[0]).isupper()
    }
    sought = [node.left for _, node in nodes(ast.Compare) if isinstance(node.ops[0], ast.In | ast.NotIn)]
    sought += [
        node.args[0] for _, node in nodes(ast.Call) if getattr(node.func, "attr", "") in ("startswith", "endswith")
    ]
    phrases = set()
    for node in (constants.get(ast.unparse(node), node) for node in sought):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
        phrases |= {text for text in texts if re.search(r"\w \w", text)}
    formats = ("copy of ", "<!-- Written by ")  # a file manager's name for a copy, and the mark of an export
    assert [phrase for phrase in phrases if not phrase.startswith(formats)] == []


def test_no_list_or_text_is_multiplied_by_a_comparison():
    tricks = [
        f"{module}: {ast.unparse(node)}"
        for module, node in nodes(ast.BinOp)
        if isinstance(node.op, ast.Mult)
        and isinstance(node.left, ast.List | ast.Tuple | ast.JoinedStr | ast.Constant)
        and (isinstance(node.right, ast.Compare | ast.BoolOp) or re.match(r"bool\(|not ", ast.unparse(node.right)))
    ]
    assert tricks == []


def test_the_assistant_needs_no_social_workspace():
    imported = {alias.name for module, node in nodes(ast.ImportFrom) if "self_agent" in module for alias in node.names}
    assert "VectorIndex" in imported
    assert not imported & {"Workspace", "open_workspace"}
