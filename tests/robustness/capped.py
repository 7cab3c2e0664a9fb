"""Work done in a child process that the system ends if it takes too much memory or CPU."""

import os
import pickle
import resource
import subprocess
import sys
from pathlib import Path

MEMORY_BYTES = 512 << 20
CPU_SECONDS = 30  # several times what the work needs; a quadratic parser needs minutes


def capped(function, *arguments):
    """The result of a module's function, which must not print."""
    done = subprocess.run(
        [sys.executable, "-m", "tests.robustness.capped"],
        input=pickle.dumps((function, arguments)),
        capture_output=True,
        cwd=Path(__file__).parents[2],
        env={"PATH": os.environ["PATH"], "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"},
    )
    assert done.returncode == 0, f"exit {done.returncode}\n{done.stderr.decode()[-2000:]}"
    return pickle.loads(done.stdout)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    if sys.platform == "linux":  # macOS does not enforce it
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    function, arguments = pickle.load(sys.stdin.buffer)
    sys.stdout.buffer.write(pickle.dumps(function(*arguments)))
