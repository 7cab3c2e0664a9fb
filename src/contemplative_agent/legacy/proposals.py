"""2.x's staged items as waiting proposals, and the skills that its owner turned down as rejected ones."""

from itertools import chain
from itertools import count as numbers
from pathlib import Path, PurePosixPath
from typing import Any

from contemplative_agent.home.clock import day_of, parse_time
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import digest, read_json, read_text
from contemplative_agent.home.journal import read_records
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.parts import PartResult, text_of, texts_of, without_keys
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.values.evidence import Evidence
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import is_value_path
from contemplative_agent.values.proposal import Edit, Kind, Proposal

_SIDECAR = ".meta.json"
_KINDS: dict[str, Kind] = {"skills": "skill", "rules": "rule", "constitution": "constitution"}
_ADDING = ("insight", "rules-distill")
_COPYING_SECONDS = 60  # copying a home gives its files new times, in any order
_BY_HAND = "If you want the text, copy it into place by hand."


def import_staged(workspace: Workspace) -> PartResult:
    gate, result, batch = Gate(workspace), PartResult(), []
    files = sorted((workspace.home.root / ".staged").glob("[!.]*"))
    taken: set[str] = set()
    for path in files:
        if path.name.endswith(_SIDECAR):
            try:
                batch.append(_staged(workspace, path, taken))
                taken.update(edit.path for edit in batch[-1][1].edits[:1])
            except AgentError as error:
                result.left.append(f"{path} was not taken. {error}")
        elif path.suffix == ".invalid" and path.with_name(path.name.removesuffix(f"{_SIDECAR}.invalid")) not in files:
            result.left.append(f"{path} was not taken: 2.x could not read it either. Nothing need be done.")
        elif path.suffix == ".md" and path.with_name(path.name + _SIDECAR) not in files:
            result.left.append(f"{path} was not taken. It has no usable {_SIDECAR} to name its target. {_BY_HAND}")
    with workspace.db.transaction():
        for _, proposal in sorted(batch, key=lambda item: item[0]):
            if proposal.edits and not gate.find(proposal.id):
                gate.stage(proposal)
        present = {proposal.id for _, proposal in batch}
        for proposal in gate.waiting():
            if proposal.evidence.get("staged_by") == "2.x" and proposal.id not in present:
                gate.withdraw(proposal.id, "migrate", "It is no longer staged in 2.x.")
    result.taken["staged"] = sum(gate.find(proposal.id) is not None for _, proposal in batch)
    return result


def _staged(workspace: Workspace, sidecar: Path, taken: set[str]) -> tuple[int, Proposal]:
    """With its place in the batch. Other items of the batch would write the files in `taken`."""
    if not isinstance(meta := read_json(sidecar), dict):
        raise AgentError("It is not a JSON object.", _BY_HAND)
    name = sidecar.name.removesuffix(_SIDECAR)
    text = None if meta.get("action") == "drop" else read_text(sidecar.with_name(name))
    if text is not None and not text.strip():
        raise AgentError("Its text is empty.", "There is nothing to adopt.")
    edits = tuple(
        _as_staged(workspace, edit, sidecar) for edit in _edits(workspace, meta, text and without_keys(text), taken)
    )
    target = PurePosixPath(text_of(meta["target"]))
    subject = f"retire {one_line(target.name)}" if text is None else one_line(target.name)
    proposal = Proposal(
        id=f"p-{digest(repr((name, target.name, text, texts_of(meta.get('sources')))))[:10]}",
        kind=_KINDS.get(target.parent.name, "identity"),
        title=f"{'Held' if meta.get('held') else 'Staged'} in 2.x: {subject}",
        command=one_line(text_of(meta.get("command"))) or "migrate",
        created_at=min(sidecar.stat().st_mtime, workspace.clock.now()),
        edits=edits,
        evidence=_evidence(workspace, meta),
    )
    return meta["seq"] if isinstance(meta.get("seq"), int) else 0, proposal


def _edits(workspace: Workspace, meta: dict[str, Any], text: str | None, taken: set[str]) -> tuple[Edit, ...]:
    """None if the files are already as the item would make them."""
    current, command = Gate(workspace).history.current, text_of(meta.get("command"))
    path = _rebased(workspace, text_of(meta.get("target")), command)
    sources = texts_of(meta.get("sources")) if "/" in path else []
    if command in _ADDING and text is not None:
        names = chain([path], (f"{path[:-3]}-{number}.md" for number in numbers(2)))
        free = (
            name for name in names if current(name) == text.encode() or (current(name) is None and name not in taken)
        )
        path = next(free)
    wanted = {path: text}
    for name in sources:
        if name.startswith(".") or not is_value_path(sibling := f"{path.partition('/')[0]}/{name}"):
            raise AgentError(f"It would delete {one_line(name)}, which is not a file beside its target.", _BY_HAND)
        wanted.setdefault(sibling, None)
    edits = (Edit.of(name, current(name), new) for name, new in wanted.items())
    return tuple(edit for edit in edits if not edit.fits(edit.data))


def _rebased(workspace: Workspace, target: str, command: str) -> str:
    """2.x stored absolute paths, and the home may have moved since."""
    path = PurePosixPath(target)
    if path.parent.name in _KINDS:
        relative = f"{path.parent.name}/{path.name}"
    else:
        is_identity = command == "distill-identity" or Path(path.parent) == workspace.home.root
        relative = workspace.home.identity.name if is_identity and path.name == "identity.md" else ""
    if ".." in path.parts or path.name.startswith(".") or not is_value_path(relative):
        raise AgentError(f"Its target, {one_line(target, 200) or 'none'}, is not a value file.", _BY_HAND)
    return relative


def _as_staged(workspace: Workspace, edit: Edit, sidecar: Path) -> Edit:
    """2.x kept no hash of the target. One that was edited well after the staging makes the proposal stale."""
    target = workspace.home.root / edit.path
    edited = target.exists() and target.stat().st_mtime > sidecar.stat().st_mtime + _COPYING_SECONDS
    return edit.model_copy(update={"base": "unknown"}) if edited else edit


def _evidence(workspace: Workspace, meta: dict[str, Any]) -> Evidence:
    cited = texts_of(meta.get("source_ids"))
    store = PatternStore(workspace.db)
    sources = store.sources(cited)
    return {
        "staged_by": "2.x",
        "held": bool(meta.get("held")),
        "source_ids": cited,
        "patterns": [{"id": pattern.id, "text": pattern.text} for pattern in store.named(dict.fromkeys(cited))],
        "episodes": sorted({source.episode for source in sources} - {""}),
        "authors": sorted({source.author for source in sources} - {""}),
        "days": len({day_of(source.at) for source in sources}),
    }


def import_rejected(workspace: Workspace) -> PartResult:
    """The audit log has the decisions and no text; `insight-staged.jsonl` has each candidate's description."""
    logs, decisions = workspace.home.logs, {}
    audited = read_records(logs / "audit.jsonl") if (logs / "audit.jsonl").exists() else ()
    for record in audited:
        if record.get("command") == "insight" and record.get("decision") in ("approved", "rejected"):
            decisions[PurePosixPath(text_of(record.get("path"))).name] = record
    rejected = {}
    for shown in read_records(logs / "insight-staged.jsonl"):
        file = text_of(shown.get("filename"))
        if file and (decision := decisions.get(file, {})).get("decision") == "rejected":
            name = one_line(text_of(shown.get("name")) or file.removesuffix(".md"), 100)
            rejected[file] = Proposal(
                id=f"p-{digest(f'rejected|{file}')[:10]}",
                kind="skill",
                title=name,
                command="insight",
                created_at=parse_time(shown.get("ts")) or parse_time(decision.get("ts")) or 0,
                edits=(),
                evidence={"name": name, "description": one_line(without_keys(text_of(shown.get("description"))), 1000)},
                state="rejected",
                reason=text_of(decision.get("reason")),
            )
    gate = Gate(workspace)
    with workspace.db.transaction():
        for proposal in rejected.values():
            if not gate.find(proposal.id):
                gate.store(proposal)
    return PartResult({"rejected": len(rejected)})
