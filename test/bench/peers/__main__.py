"""Runs dsched and its peers on the same workloads, one after another.  Only a full run draws the chart."""

import argparse
import statistics
import sys

from harness import ROOT, Installation
from peers import airflow, chart, dsched, idle, pg_cron, pgagent
from peers.systems import ROWS, Results, System, show

SYSTEMS = {"dsched": dsched.running, "airflow": airflow.running, "pgagent": pgagent.running, "pg_cron": pg_cron.running}
ROUNDS = 3
TRIES = 12  # pgAgent hangs in about half of them
BACKFILL_TARGET = 100  # times as quick as Airflow
CHART = "docs/performance.svg"


def measure(system: System, rounds: int) -> dict[str, float]:
    print(f"Measuring {system.name}", flush=True)
    figures = idle.measure(system)
    for row in system.warm_up:
        system.workloads[row]()
    for row, workload in system.workloads.items():
        repeats = [workload() for _ in range(rounds)]
        print(f"  {ROWS[row].title}: {', '.join(map(ROWS[row].unit.show, repeats))}", flush=True)
        figures[row] = statistics.median(repeats)
    return figures


def start_and_measure(key: str, installation: Installation, rounds: int, tries: int = TRIES) -> Results:
    try:
        with SYSTEMS[key](installation) as system:
            return {system.name: measure(system, rounds)}
    except pgagent.HangError:
        if tries == 1:
            raise
    print("  It hung, so it starts again on a new server", flush=True)
    return start_and_measure(key, installation, rounds, tries - 1)


def print_table(results: Results) -> None:
    line = "{:<36}" + "{:>16}" * len(results)
    print("\n" + line.format("Workload", *results))
    for row in ROWS:
        print(line.format(ROWS[row].title, *(show(row, figures) for figures in results.values())))


def judge_backfill(ours: float, airflows: float) -> bool:
    met = airflows / ours >= BACKFILL_TARGET
    print(
        f"\nBackfill: {airflows / ours:.1f} times as quick as Airflow; >= {BACKFILL_TARGET}", "met" if met else "MISSED"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="test/bench/peers", description=__doc__)
    parser.add_argument("systems", nargs="*", metavar="SYSTEM", help=f"any of {', '.join(SYSTEMS)}; all by default")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help=f"how often to measure each (default {ROUNDS})")
    args = parser.parse_args()
    if unknown := set(args.systems) - set(SYSTEMS):
        parser.error(f"unknown system {min(unknown)}; the systems are {', '.join(SYSTEMS)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    chosen = [key for key in SYSTEMS if key in args.systems or not args.systems]
    results: Results = {}
    installation = Installation()
    try:
        for key in chosen:
            results |= start_and_measure(key, installation, args.rounds)
    finally:
        installation.remove()

    print_table(results)
    if len(chosen) == len(SYSTEMS) and args.rounds >= ROUNDS:
        (ROOT / CHART).write_text(chart.draw(results))
        print(f"\nDrew {CHART}")
    figures = dict(zip(chosen, results.values(), strict=True))
    if {"dsched", "airflow"} <= figures.keys():
        return 0 if judge_backfill(figures["dsched"]["backfill"], figures["airflow"]["backfill"]) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
