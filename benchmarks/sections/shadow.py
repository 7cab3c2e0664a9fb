"""The shadow constitution: whether it tells the clauses that a life touches from those that it does not."""

from benchmarks.bench import Bench, Row


def shadow_of(bench: Bench, constitution: dict, life: dict):
    from contemplative_agent.home.files import digest
    from contemplative_agent.learning.pipeline import PipelineRun
    from contemplative_agent.learning.shadow import compare_shadow, write_shadow
    from contemplative_agent.memory.patterns import Pattern, Source

    with bench.agent() as agent:
        [path] = (agent.workspace.home.root / "constitution").iterdir()
        path.write_text("".join(f"- {clause}\n" for clause in constitution.values()), encoding="utf-8")
        run = PipelineRun(agent.workspace, agent.mind, "shadow-constitution")
        for number, text in enumerate(text for texts in life.values() for text in texts):
            source = Source(f"episode-{number}", f"author-{number}", "thread", 0.0)
            run.store.add(Pattern(digest(text)[:12], text, "benchmark", "benchmark", 0.0), [source])
        return compare_shadow(run, write_shadow(run, 8))


def measure(bench: Bench) -> list[Row]:
    if bench.released:
        return []
    cases, lines = bench.cases("shadow"), []
    found, invented, echoes, methods = [], [], [], set()
    for life in cases["lives"]:
        shadow = shadow_of(bench, cases["constitution"], life)
        methods.add("written answers" if shadow.unchecked else "readings")
        lines += [f"S{number}. {clause.text}" for number, clause in enumerate(shadow.shadow, 1)]
        for name, clause in zip(cases["constitution"], shadow.present, strict=True):
            (found if name in life else invented).append(clause.verdict in ("touched", "echoed"))
            lines.append(f"{clause.verdict} {clause.echo or ''}: {clause.text} | {clause.pattern['text']}")
            if clause.echo:
                echoes.append(shadow.shadow[clause.echo - 1].patterns[0]["text"] in life.get(name, ()))
    (bench.folder / "shadow.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    counted = {
        "Touched clauses found": found,
        "Untouched clauses taken for touched": invented,
        "Echoes that stem from the clause's own observations": echoes,
    }
    rows = [Row(label, f"{sum(hits)} of {len(hits)}") for label, hits in counted.items()]
    return [Row("Told by", " and ".join(sorted(methods))), *rows]
