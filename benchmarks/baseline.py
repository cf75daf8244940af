"""A fit by another checkout of fasttree, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import workloads
from measuring import Figure, MemoryWatch, best_round, time_call

import fasttree


def baseline_fit(checkout, workload, n_rows, depth):
    """The time of the fit alone, on all cores, without making the table."""
    checkout = checkout.resolve()
    command = [sys.executable, __file__, checkout, workload, str(n_rows), str(depth)]
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    return Figure(float(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout))


if __name__ == "__main__":
    checkout, workload, n_rows, depth = sys.argv[1:]
    if Path(fasttree.__file__).parents[1] != Path(checkout):  # or the installed one would be timed twice
        sys.exit(f"{checkout} is not a checkout of fasttree.")
    X, y = getattr(workloads, workload)(int(n_rows))
    model = workloads.cart(y, max_depth=int(depth))

    def one_round():
        MemoryWatch().restart()  # as before our own rounds, so that neither side reuses warm memory
        return time_call(lambda: model.fit(X, y))

    print(best_round(one_round).seconds)
