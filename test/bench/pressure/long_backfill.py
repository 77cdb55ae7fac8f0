"""How long a start of normal priority waits for the one master, while a backfill of 1,000,000 runs is in progress."""

import time
from functools import partial

from dags import define_chain
from figures import Figure, Study
from harness import Installation, sql
from pressure.starts import stream_of_starts
from scale.backfills import submit, wait
from servers import MakeServer, new_server, seasoned_server

RUNS = 1_000_000
STEADY_SECONDS = 12  # more than two sweeps


def long_backfill(make_server: MakeServer, installation: Installation) -> list[Figure]:
    figures: list[Figure] = []
    with make_server(installation) as db:
        define_chain(db, "long", [sql("SELECT 1")])
        with stream_of_starts(db, "Worst start, backfill submitted", figures):
            backfill_id = submit(db, "long", RUNS)
            time.sleep(1)
        with stream_of_starts(db, "Worst start, backfill running", figures):
            time.sleep(STEADY_SECONDS)
        with stream_of_starts(db, "Worst start, backfill paused, resumed", figures):
            db.call("pause_backfill", backfill_id)
            assert wait(db, backfill_id) == "PAUSED"
            db.call("resume_backfill", backfill_id)
            time.sleep(1)
        with stream_of_starts(db, "Worst start, backfill stopped", figures):
            db.call("stop_backfill", backfill_id)
            assert wait(db, backfill_id) == "STOPPED"
        succeeded, stopped = db.rows("SELECT succeeded, stopped FROM dsched.backfills")[0]
        assert succeeded > 1000 and succeeded + stopped == RUNS
    return figures


STUDIES: dict[str, Study] = {
    "long-backfill": partial(long_backfill, new_server),
    "long-backfill-seasoned": partial(long_backfill, seasoned_server),
}
