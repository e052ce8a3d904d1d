"""Times `ftc solve` beside OR-Tools CP-SAT on ProGen/max instances, one thread each.

Each folder holds .SCH files and an optimum.csv of published answers; by default they are those in
$FT_TEST_DATA/rcpsp-max. The time of ftc is that of its whole process; that of CP-SAT is its solve
call alone.
"""

# requires: ortools==9.15.6755

import argparse
import csv
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from ortools.sat.python import cp_model


def build_model(path: Path) -> cp_model.CpModel:
    rows = [
        [int(word.strip("[]")) for word in line.split()]
        for line in path.read_text().splitlines()
        if line.strip()
    ]
    count = rows[0][0] + 2
    arcs = [
        (row[0], successor, lag)
        for row in rows[1 : count + 1]
        for successor, lag in zip(row[3 : 3 + row[2]], row[3 + row[2] :], strict=True)
    ]
    activities = rows[count + 1 : 2 * count + 1]
    horizon = sum(
        max([row[2]] + [lag for first, _, lag in arcs if first == row[0]]) for row in activities
    )

    model = cp_model.CpModel()
    starts = [model.new_int_var(0, horizon if i else 0, "") for i in range(count)]
    for first, second, lag in arcs:
        model.add(starts[second] >= starts[first] + lag)
    spans = [model.new_fixed_size_interval_var(starts[row[0]], row[2], "") for row in activities]
    for resource, capacity in enumerate(rows[-1]):
        model.add_cumulative(spans, [row[3 + resource] for row in activities], capacity)
    model.minimize(starts[-1])
    return model


def run_cp_sat(path: Path, limit: float) -> tuple[str, float]:
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_time_in_seconds = limit
    verdict = solver.status_name(solver.solve(build_model(path))).lower()
    if verdict in ("optimal", "feasible"):
        verdict += f" {round(solver.objective_value)}"
    return verdict, solver.wall_time


def run_ftc(path: Path, limit: float) -> tuple[str, float]:
    start = time.perf_counter()
    output = subprocess.check_output(["ftc", "solve", path, "--time-limit", str(limit)], text=True)
    return output.splitlines()[-1], time.perf_counter() - start


def contradicts(verdict: str, published: str) -> bool:
    if verdict == "unknown":
        return False
    if verdict == "infeasible" or published == "unsat":
        return (verdict == "infeasible") != (published == "unsat")
    low, _, high = published.partition("..")
    word, makespan = verdict.split()
    return int(makespan) < int(low) or (word == "optimal" and int(makespan) > int(high or low))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--time-limit", type=float, default=10)
    args = parser.parse_args()
    if not args.folders and (data := os.environ.get("FT_TEST_DATA")):
        args.folders = sorted(path.parent for path in Path(data).glob("rcpsp-max/*/optimum.csv"))
    if not args.folders:
        print("skipped: name a folder of instances, or set FT_TEST_DATA")
        return 0

    results: dict[str, list[tuple[str, float]]] = {"ftc": [], "CP-SAT": []}
    wrong = False
    for folder in args.folders:
        published = dict(csv.reader((folder / "optimum.csv").read_text().splitlines()))
        for path in sorted(folder.glob("*.SCH")):
            results["ftc"].append(run_ftc(path, args.time_limit))
            results["CP-SAT"].append(run_cp_sat(path, args.time_limit))
            wrong |= contradicts(results["ftc"][-1][0], published[path.name])
            cells = [f"{name} {r[-1][0]:13} {r[-1][1]:6.3f} s" for name, r in results.items()]
            print(f"{folder.name}/{path.name:11} {published[path.name]:8}", *cells, sep="   ")

    for name, runs in results.items():
        proved = sum(verdict.startswith(("optimal", "infeasible")) for verdict, _ in runs)
        times = [seconds for _, seconds in runs]
        print(
            f"{name}: proved {proved} of {len(runs)}; total {sum(times):.2f} s, "
            f"median {statistics.median(times):.3f} s, longest {max(times):.2f} s"
        )
    if wrong:
        print("ftc contradicts a published answer", file=sys.stderr)
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
