"""Time the pattern store at a real agent's size and at ten times that.

Each size runs in a child process with one BLAS thread, and SciPy in others. Imports and building the store are not
timed, and the database is in the operating system's cache. Short steps report the median of five runs.
A target is "met" by wall time; "CPU only" means that CPU time alone meets it, as on a busy machine.

The vectors are synthetic, with 768 dimensions. Each is the sum of a direction that all share, one of 12 fields, two
themes and noise of its own. There is one theme for every 20 patterns, and popular themes are drawn more often. The
weights differ from pattern to pattern, so themes overlap and have no sharp edge. The mean pairwise cosine is about
0.55, as for real patterns under nomic-embed-text. Of the 100 patterns to dedup, 20 repeat a stored one and 20 vary one.
"""

import argparse
import json
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contemplative_agent.home.clock import SystemClock
from contemplative_agent.home.database import Database
from contemplative_agent.home.paths import Home
from contemplative_agent.home.settings import Settings, load_settings
from contemplative_agent.home.workspace import Workspace, open_workspace
from contemplative_agent.llm.embedder import Embedder, Vectors
from contemplative_agent.memory.clustering import cluster
from contemplative_agent.memory.dedup import Filer
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.memory.vectors import live_matrix, store_vector
from contemplative_agent.memory.views import load_view, query_view

SIZES = {"small": 6_294, "large": 62_940}
DIMENSIONS = 768
THRESHOLD = 0.70
RUNS = 5
EMBEDDER = "synthetic"
ADD, VIEW, DEDUP, CLUSTER = "Open, add one, commit", "Open and answer one view", "Dedup 100, once open", "Cluster all"
TARGET_SECONDS = {
    "small": {ADD: 0.05, VIEW: 0.1, DEDUP: 0.05},
    "large": {ADD: 0.05, VIEW: 1, DEDUP: 0.5, CLUSTER: 180},
}
TARGET_MEGABYTES = {"small": 250, "large": 1500}
BASELINE = {
    "small": {ADD: "23 s", VIEW: "13.8 s", DEDUP: "5.3 s", CLUSTER: "119 s", "memory": "1.9 GB"},
    "large": {ADD: "out of memory", VIEW: "2.7 s once loaded", DEDUP: "51 s", CLUSTER: "out of memory", "memory": ""},
}


class Timing(NamedTuple):
    wall: float
    cpu: float


def timed(work: Callable[[], Any]) -> tuple[Timing, Any]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return Timing(time.perf_counter() - wall, time.process_time() - cpu), result


def median(runs: Sequence[tuple[Timing, Any]]) -> Timing:
    return Timing(*map(statistics.median, zip(*(timing for timing, _ in runs), strict=True)))


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def unit(rows: np.ndarray) -> Vectors:
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


class World:
    """Draws the synthetic vectors, and stands in for the embedding model."""

    def __init__(self, count: int, seed: int) -> None:
        directions = unit(np.random.default_rng(0).normal(size=(13 + count // 20, DIMENSIONS)))
        self.shared, self.fields, self.themes = directions[0], directions[1:13], directions[13:]
        self.popularity = 1 / (np.arange(len(self.themes)) + 10)
        self.random = np.random.default_rng(seed)

    def noise(self, count: int) -> Vectors:
        return unit(self.random.normal(size=(count, DIMENSIONS)))

    def draw(self, count: int) -> Vectors:
        first, second = self.random.choice(len(self.themes), (2, count), p=self.popularity / self.popularity.sum())
        parts = [
            (0.45, 0.64, self.shared),
            (0.02, 0.08, self.fields[first % len(self.fields)]),
            (0.04, 0.22, self.themes[first]),
            (0.00, 0.12, self.themes[second]),
            (0.14, 0.28, self.noise(count)),
        ]
        return unit(sum(np.sqrt(self.random.uniform(low, high, (count, 1))) * part for low, high, part in parts))

    def near(self, vectors: Vectors, cosine: float) -> Vectors:
        return unit(cosine * vectors + np.sqrt(1 - cosine**2) * self.noise(len(vectors)))

    def identity(self) -> str:
        return EMBEDDER

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        return self.draw(len(texts)).tolist()


def load_texts(data: Path | None) -> list[str]:
    if data:
        return [row["pattern"] for row in json.loads((data / "live-home" / "knowledge.json").read_bytes())]
    ranks = np.random.default_rng(0).zipf(1.2, (SIZES["small"], 48)) % 20_000
    return [" ".join(f"word{rank}" for rank in row) for row in ranks]


def entry(number: int, texts: Sequence[str]) -> tuple[Pattern, list[Source]]:
    pattern = Pattern(f"p-{number}", texts[number % len(texts)], "model", "prompt", float(number))
    return pattern, [Source(f"e-{number}", f"author{number % 500}", f"thread{number}", float(number))]


def settings_of(home: Home) -> Settings:
    return load_settings(home, {}, home.root, None)


def opened(home: Home) -> AbstractContextManager[Workspace]:
    return open_workspace(home, settings_of(home), SystemClock())


def build(home: Home, count: int, data: Path | None) -> float:
    """Fill the store, and return the mean pairwise cosine of its vectors."""
    world, texts, total = World(count, seed=1), load_texts(data), np.zeros(DIMENSIONS)
    with opened(home) as workspace, workspace.db.transaction():
        store = PatternStore(workspace.db)
        for start in range(0, count, 1000):
            for number, vector in enumerate(world.draw(min(1000, count - start)), start):
                store_vector(workspace.db, store.add(*entry(number, texts)), EMBEDDER, vector)
                total += vector
    return float((total @ total - count) / (count * (count - 1)))


def measure(home: Home, count: int, data: Path | None) -> tuple[dict[str, Timing], float, list[list[int]], Counter]:
    world, texts = World(count, seed=2), load_texts(data)
    entries = (entry(number, texts) for number in range(count, 2 * count))

    def add_one(pattern: Pattern, sources: list[Source], vector: Vectors) -> None:
        with closing(Database(home.database)) as db, db.transaction():
            store_vector(db, PatternStore(db).add(pattern, sources), EMBEDDER, vector)

    def answer_view() -> None:
        with opened(home) as workspace:
            embedder, view = Embedder(world, workspace.db, workspace.calls), load_view(home, "self_reflection")
            live = live_matrix(workspace.db, embedder, workspace.say)
            assert len(query_view(view, PatternStore(workspace.db), live, embedder)) == view.limits.top_k

    def dedup() -> tuple[Timing, list[str]]:
        with opened(home) as workspace:
            embedder = Embedder(world, workspace.db, workspace.calls)
            live = live_matrix(workspace.db, embedder, workspace.say)
            known = live.vectors[world.random.choice(len(live), 40, replace=False)]
            vectors = np.concatenate([world.near(known[:20], 0.95), world.near(known[20:], 0.85), world.draw(60)])
            batch = [next(entries) for _ in vectors]
            return timed(lambda: Filer(PatternStore(workspace.db), embedder, live).file(batch, vectors))

    timings = {VIEW: median([timed(answer_view) for _ in range(RUNS)])}
    timings[CLUSTER], clusters = timed(partial(cluster, stored_vectors(home, world), THRESHOLD))
    timings[ADD] = median([timed(partial(add_one, *next(entries), vector)) for vector in world.draw(RUNS)])
    filings = [dedup() for _ in range(RUNS)]
    timings[DEDUP] = median(filings)
    return timings, peak_megabytes(), clusters, Counter(filings[0][1])


def stored_vectors(home: Home, world: World) -> Vectors:
    with opened(home) as workspace:
        return live_matrix(workspace.db, Embedder(world, workspace.db, workspace.calls), workspace.say).vectors


def measure_scipy(home: Home, count: int, *, blas: bool) -> tuple[Timing, float, list[list[int]]]:
    """SciPy computes the distances itself, or with `blas` is handed them from one float32 matrix product."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    vectors = stored_vectors(home, World(count, seed=2))

    def work() -> np.ndarray:
        given = np.maximum(1 - squareform(vectors @ vectors.T, checks=False), 0) if blas else vectors
        return fcluster(linkage(given, "average", "cosine"), 1 - THRESHOLD, "distance")

    timing, labels = timed(work)
    return timing, peak_megabytes(), [np.flatnonzero(labels == label).tolist() for label in set(labels)]


def in_child(function: Callable[..., Any], *arguments: object, **options: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments, **options).result()


def row(name: str, wall: str, cpu: str = "", target: str = "", verdict: str = "", baseline: str = "") -> None:
    print(f"{name:30}{wall:>10}{cpu:>10}{target:>10}  {verdict:10}{baseline}".rstrip(), flush=True)


def judge(timing: Timing, target: float) -> str:
    return "met" if timing.wall <= target else "CPU only" if timing.cpu <= target else "MISSED"


def report(size: str, data: Path | None) -> None:
    count, targets = SIZES[size], dict(TARGET_SECONDS[size])
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder) / "home")
        cosine = in_child(build, home, count, data)
        disk = home.database.stat().st_size / 1e6
        peers = {}
        if CLUSTER not in targets:  # at the large size, SciPy's distances alone would take 16 GB
            peers["SciPy"] = in_child(measure_scipy, home, count, blas=False)
            peers["SciPy, given BLAS distances"] = in_child(measure_scipy, home, count, blas=True)
            targets[CLUSTER] = min(peers["SciPy"][0]) / 2
        timings, peak, clusters, filed = in_child(measure, home, count, data)
    print(f"\n{count:,} patterns, {'real' if data else 'synthetic'} texts, {disk:,.0f} MB on disk")
    row("", "wall", "CPU", "target", "", "2.x (CPU)")
    for name, target in targets.items():
        cells = (f"{seconds:.3f} s" for seconds in (*timings[name], target))
        row(name, *cells, judge(timings[name], target), BASELINE[size][name])
    limit = TARGET_MEGABYTES[size]
    verdict = "met" if peak <= limit else "MISSED"
    row("Peak memory", f"{peak:,.0f} MB", "", f"{limit:,} MB", verdict, BASELINE[size]["memory"])
    for name, (timing, megabytes, partition) in peers.items():
        same = "the same" if sorted(partition) == sorted(clusters) else "A DIFFERENT"
        remark = f"{timing.cpu / timings[CLUSTER].cpu:.1f} x our CPU time, {megabytes:,.0f} MB, {same} partition"
        row(name, f"{timing.wall:.3f} s", f"{timing.cpu:.3f} s", verdict=remark)
    sizes = np.array([len(rows) for rows in clusters])
    print(
        f"Mean pairwise cosine {cosine:.3f}. At {THRESHOLD:.2f}: {len(sizes):,} clusters, {(sizes >= 3).sum():,} of "
        f"three or more, {(sizes == 1).sum():,} of one, the largest {sizes[0]:,}."
    )
    print("Dedup:", ", ".join(f"{number} {outcome}" for outcome, number in sorted(filed.items())) + ".")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds live-home/knowledge.json, for real texts")
    parser.add_argument("--size", choices=[*SIZES, "both"], default="both")
    options = parser.parse_args()
    if options.data and not (path := options.data / "live-home" / "knowledge.json").is_file():
        parser.error(f"{path} does not exist")
    for library in ("OPENBLAS_NUM", "OMP_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{library}_THREADS"] = "1"
    print(__doc__)
    for size in SIZES if options.size == "both" else [options.size]:
        report(size, options.data)


if __name__ == "__main__":
    main()
