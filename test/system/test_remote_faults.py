"""Remote workers under faults: peers that are no workers, dead masters, servers and workers, and cut links."""

import re
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import pytest

from gates import Gate, frozen, terminate_masters
from harness import TENANT, is_alive, shell, sql, task, wait_until
from worker_client import HEADER, WELCOME, encode

LEASE = {"dsched.worker_lease": "3s"}
ONCE = [("a", 1, "SUCCESS")]
TWICE = [("a", 1, "LOST"), ("a", 2, "SUCCESS")]


class Job:
    """A run of one task, which waits at a gate, and fails if a child of another attempt is alive."""

    def __init__(self, db, scratch, **options):
        self.db = db
        self.gate = Gate(scratch)
        script = f"exec 9> {scratch}/lock; flock -n 9 || exit 1; echo before; {self.gate.script}; echo after"
        db.define("p", task("a", shell(script), **options), tenant=TENANT)
        self.run = db.start("p")

    def wait_for_start(self):
        self.child = self.gate.wait_for_visit()
        self.db.wait_for_task(self.run, "a")
        return self

    def finish(self):
        self.gate.open()
        self.db.wait(self.run)
        attempts = self.db.attempts(self.run)
        assert self.db.task_log(self.run, "a") == ["before", "after"], attempts
        assert len(self.gate.pids()) == len(attempts)
        return attempts


def detail_of(db):
    return db.value("SELECT detail FROM dsched.workers WHERE name = 'w1' AND state = 'DOWN'") or ""


def assert_unharmed(db, masters):
    assert db.state(db.run("healthy", task("a", sql("SELECT 1")), task("b", shell("true")))) == "SUCCESS"
    assert db.rows("SELECT * FROM dsched.masters") == masters


def test_a_wrong_key_shows_in_the_view(db, make_worker):
    worker = make_worker(db, start=False)
    worker.write_key("ab" * 32)
    worker.start()
    wait_until(lambda: "check the worker's key" in detail_of(db))
    assert worker.is_running


def test_a_silent_peer_is_down_and_holds_nothing_up(db, make_worker):
    masters, worker = db.rows("SELECT * FROM dsched.masters"), make_worker(db, start=False)
    with socket.create_server(("127.0.0.1", worker.port)):
        assert_unharmed(db, masters)
        wait_until(lambda: detail_of(db) == "the worker does not answer")


def test_a_peer_that_speaks_no_tls_is_down(db, make_worker):
    masters, worker = db.rows("SELECT * FROM dsched.masters"), make_worker(db, start=False)
    with ExitStack() as opened:
        server = opened.enter_context(socket.create_server(("127.0.0.1", worker.port)))
        server.setblocking(False)

        def answer():
            with suppress(OSError):
                opened.enter_context(server.accept()[0]).sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            return "the TLS handshake failed" in detail_of(db)

        wait_until(answer)
    assert_unharmed(db, masters)


@pytest.mark.parametrize(
    ("has_key", "answer", "detail"),
    [
        (True, bytes(range(255, -1, -1)), "the worker sent a malformed frame"),
        (True, HEADER.pack(WELCOME, 2**31), "the worker sent a malformed frame"),
        (True, encode(WELCOME, version=99, incarnation=1), "the worker speaks protocol version 99, not 1"),
        (False, encode(WELCOME, version=1, incarnation=1), "the TLS handshake failed (certificate verify failed)"),
    ],
    ids=["garbage", "oversized", "version", "certificate"],
)
def test_a_tls_peer_that_is_no_worker_is_refused(db, make_worker, tmp_path, has_key, answer, detail):
    masters = db.rows("SELECT * FROM dsched.masters")
    with ExitStack() as cleanup:
        with db.connection.transaction():  # no master dials before the peer is ready
            worker = make_worker(db, start=False)
            proof = ["-nocert", "-psk_identity", "dsched", "-psk", worker.key_file.read_text().strip()]
            if not has_key:
                request = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
                subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
                proof = ["-key", "key.pem", "-cert", "cert.pem"]
            command = ["openssl", "s_server", "-quiet", "-accept", worker.address, *proof]
            peer = subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0)
            cleanup.enter_context(peer)
            cleanup.callback(peer.kill)
            wait_until(lambda: hangs_up_in_turn(worker.port), "the peer to listen")
            peer.stdin.write(answer)
        db.server.wait_for_log(re.escape(f'could not reach worker "w1": {detail}'))
        assert db.value("SELECT state FROM dsched.workers WHERE name = 'w1'") == "DOWN"
        assert_unharmed(db, masters)


def hangs_up_in_turn(port):
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)) as probe:
        probe.shutdown(socket.SHUT_WR)
        with probe.makefile("rb") as rest:
            rest.read()
        return True
    return False


def test_an_attempt_outlives_its_masters(db, make_worker, scratch):
    make_worker(db)
    job = Job(db, scratch).wait_for_start()
    terminate_masters(db)
    assert job.finish() == ONCE


@pytest.mark.parametrize("fault", ["crash", "restart", "kill"])
def test_an_attempt_outlives_the_server(cluster, make_worker, scratch, fault):
    make_worker(cluster.db)
    job = Job(cluster.db, scratch).wait_for_start()
    getattr(cluster, fault)()
    assert is_alive(job.child)
    if fault == "kill":
        job.gate.open()
        wait_until(lambda: not is_alive(job.child), "the task to end while the server is down")
        cluster.start()
    assert job.finish() == ONCE


def test_a_restarted_worker_s_attempt_runs_again_without_waiting_for_the_lease(db, make_worker, scratch):
    worker = make_worker(db)
    job = Job(db, scratch).wait_for_start()
    worker.kill()
    worker.start()
    job.gate.wait_for_visit(2)
    assert job.finish() == TWICE


def test_a_worker_with_another_directory_is_not_believed_within_the_lease(cluster, make_worker, scratch):
    cluster.reload(LEASE)
    worker = make_worker(cluster.db)
    job = Job(cluster.db, scratch).wait_for_start()
    began = time.monotonic()
    worker.kill()
    (worker.directory / "work").rename(worker.directory / "former")
    worker.start()
    job.gate.wait_for_visit(2)
    assert time.monotonic() - began > 3
    assert job.finish() == TWICE


def test_a_log_goes_on_after_its_acknowledgements_were_lost(db, make_worker, scratch):
    worker, gate = make_worker(db, proxied=True), Gate(scratch)
    db.define("p", task("a", shell(f"{gate.script}; seq 200000")), tenant=TENANT)
    run = db.start("p")
    gate.wait_for_visit()
    db.wait_for_task(run, "a")
    worker.link.cut_towards_server()
    gate.open()
    wait_until(lambda: sum(len(line) + 1 for line in db.task_log(run, "a")) >= 256 * 1024, "a window of the log")
    worker.link.reset()
    worker.link.heal()
    assert db.wait(run) == "SUCCESS"
    assert db.task_log(run, "a") == [str(n) for n in range(1, 200_001)]


@pytest.mark.parametrize("fault", ["kill", "freeze", "cut", "reset"])
def test_past_the_lease_an_attempt_is_ended_and_runs_elsewhere(cluster, make_worker, scratch, fault):
    cluster.reload(LEASE)
    db = cluster.db
    worker = make_worker(db, proxied=True)
    job = Job(db, scratch).wait_for_start()
    make_worker(db, "w2")
    getattr(worker.link if fault in ("cut", "reset") else worker, fault)()
    job.gate.wait_for_visit(2)
    assert not is_alive(job.child)

    {"kill": worker.start, "freeze": worker.thaw}.get(fault, worker.link.heal)()
    worker.wait_for_state(db, "UP")
    assert job.finish() == TWICE
    assert db.column("SELECT worker FROM dsched.task_runs ORDER BY attempt") == ["w1", "w2"]


@pytest.mark.parametrize("fault", ["freeze", "cut", "reset"])
def test_within_the_lease_an_attempt_carries_on(db, make_worker, scratch, fault):
    worker = make_worker(db, proxied=True)
    job = Job(db, scratch).wait_for_start()
    make_worker(db, "w2")
    getattr(worker if fault == "freeze" else worker.link, fault)()
    worker.wait_for_state(db, "DOWN")
    (worker.thaw if fault == "freeze" else worker.link.heal)()
    assert job.finish() == ONCE


def test_pings_carry_an_attempt_past_its_lease(cluster, make_worker):
    cluster.reload(LEASE)
    make_worker(cluster.db)
    assert cluster.db.attempts(cluster.db.run("p", task("a", shell("sleep 4")), tenant=TENANT)) == ONCE


def test_an_attempt_that_was_sent_into_a_broken_link_runs_once(cluster, make_worker, scratch):
    cluster.restart({"dsched.masters": 1})  # the view says UP for one master only
    db = cluster.db
    worker = make_worker(db, proxied=True)
    worker.link.cut()
    job = Job(db, scratch)
    db.wait_for_task(job.run, "a", "DISPATCHED")
    worker.link.reset()
    why = "SELECT detail FROM dsched.why_waiting(%s) WHERE reason = 'worker down'"
    assert "was sent to a worker that is now down" in wait_until(lambda: db.value(why, job.run))
    worker.link.heal()
    assert job.finish() == ONCE


def test_masters_that_stall_past_the_lease_find_the_attempt_lost(cluster, make_worker, scratch):
    cluster.reload(LEASE)
    make_worker(cluster.db)
    job = Job(cluster.db, scratch).wait_for_start()
    with frozen(*cluster.db.column("SELECT pid FROM dsched.masters")):
        wait_until(lambda: not is_alive(job.child), "the lease to run out")
    job.gate.wait_for_visit(2)
    assert job.finish() == TWICE


def test_a_copied_database_does_not_take_over_the_original_s_attempt(cluster, make_worker, scratch):
    original = cluster.create_database("original")
    original.create_extension()
    make_worker(original)
    job = Job(original, scratch, on_lost="fail").wait_for_start()
    original.close()
    cluster.reload({"dsched.databases": ""})
    cluster.db.execute("CREATE DATABASE copy TEMPLATE original")
    began = time.monotonic()
    cluster.reload(LEASE | {"dsched.databases": "copy"})
    copy = cluster.connect("copy")
    assert copy.wait(job.run) == "FAILURE"
    assert time.monotonic() - began > 3  # after pg_upgrade, the child would live for that lease
    assert "copied from" in copy.value("SELECT error FROM dsched.task_runs")
    assert is_alive(job.child)
    cluster.reload({"dsched.databases": "copy, original", "dsched.worker_lease": "5min"})
    assert job.finish() == ONCE


def test_an_idle_cluster_writes_nothing_with_workers_up_or_down(cluster, make_worker):
    cluster.reload(LEASE | {"autovacuum": "off"})
    db = cluster.db
    down = make_worker(db, start=False)
    db.call("define_worker", "w1", f"localhost:{down.port}")
    make_worker(db, "w2")
    wait_until(lambda: "refused" in detail_of(db))

    # A transaction that writes takes an id.  The WAL's position would also move for the server's own records.
    next_id = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"
    before, end = db.value(next_id), time.monotonic() + 6  # a sweep, and many pings and dials
    wait_until(lambda: db.value(next_id) != before or time.monotonic() > end)
    assert db.value(next_id) == before
