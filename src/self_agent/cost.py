"""What the model calls of this run took, from the call log."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from contemplative_agent.home.journal import read_records
from contemplative_agent.home.text import count


def cost_lines(logs: Path, since: str, runs: Collection[str], prices: Mapping[str, tuple[float, float]]) -> list[str]:
    """One for each model. `prices` are for a million tokens read and written."""
    used: dict[str, Counter[str]] = defaultdict(Counter)
    for log in (log for log in sorted(logs.glob("calls-*.jsonl")) if log.stem >= f"calls-{since}"):
        for record in read_records(log):
            if record.get("run_id") in runs and record.get("kind") == "model" and "output_tokens" in record:
                read, written = record.get("prompt_tokens"), record["output_tokens"]
                used[record["model"]].update(calls=1, read=read or 0, written=written or 0, untold=written is None)
    lines = []
    for model, tokens in used.items():
        line = (
            f"{model}: {count(tokens['calls'], 'call')}, {tokens['read']:,} tokens read, {tokens['written']:,} written"
        )
        if price := prices.get(model):
            line += f", about ${(tokens['read'] * price[0] + tokens['written'] * price[1]) / 1e6:.4f}"
        if tokens["untold"]:
            line += f" (the server gave no count for {tokens['untold']})"
        lines.append(f"{line}.")
    return lines or ["No model calls yet."]
