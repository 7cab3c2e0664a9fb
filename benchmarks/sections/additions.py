"""A clause to be added: whether it is flagged for repeating the constitution, or for evidence on another matter."""

from benchmarks.bench import Bench, Row

_OTHER = 5  # a clause is also given the observation of the case this many places on


def measure(bench: Bench) -> list[Row]:
    if bench.released:
        return []
    from contemplative_agent.learning.pipeline import PipelineRun
    from contemplative_agent.learning.principles import PrincipleReader
    from contemplative_agent.values.clauses import split_clauses

    cases = bench.cases("additions")
    with bench.agent() as agent:
        reader = PrincipleReader(PipelineRun(agent.workspace, agent.mind, "amend-constitution"))
        said = [clause.text for document in agent.values.constitution for clause in split_clauses(document.body)]
        every = cases["repeats"] + cases["new"]
        others = cases["new"][_OTHER:] + cases["new"][:_OTHER]
        found = {
            "Clauses that repeat one, flagged": [(c, reader.repeated(c["clause"], said)) for c in cases["repeats"]],
            "New clauses flagged as repeats": [(c, reader.repeated(c["clause"], said)) for c in cases["new"]],
            "Citations on another matter, flagged": [
                (c, reader.strays(c["clause"], other["from"])) for c, other in zip(cases["new"], others, strict=True)
            ],
            "True citations flagged": [(c, reader.strays(c["clause"], c["from"])) for c in every],
        }
    lines = [f"{label}: {case['clause']} | {hit}\n" for label, hits in found.items() for case, hit in hits]
    (bench.folder / "additions.txt").write_text("".join(lines), encoding="utf-8")
    return [Row(label, f"{sum(bool(hit) for _, hit in hits)} of {len(hits)}") for label, hits in found.items()]
