"""Runs a command of Airflow's for each line of input, and answers with a line.  It saves seconds of imports on each."""

import os
import sys

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

from airflow.cli.cli_parser import get_parser  # noqa: E402 - its logging must not get hold of our output

for line in sys.stdin:
    args = get_parser().parse_args(line.split())
    args.func(args)
    print("done", file=answers, flush=True)
