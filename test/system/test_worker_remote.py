"""A remote worker by itself: its key, strangers, leases, scopes and stopping."""

import os
import signal
import socket
import subprocess
import time

import pytest

from worker_client import (
    ACK,
    ATTACH,
    CANCEL,
    CANCELED,
    EXITED,
    HEADER,
    HELLO,
    KEY,
    LOST,
    PING,
    RESULT,
    REVOKED,
    RUN,
    STARTED,
    STATUS,
    TENANTS,
    TIMEOUT,
    UNKNOWN,
    WELCOME,
    RemoteFixtures,
    encode,
    eventually,
    is_alive,
    parent_of,
    status_of,
    tokens,
)

LONG_MS = 600_000
STUBBORN = "trap '' TERM; echo $$; setsid sleep 600 & echo $!; wait"


def clock_ms():
    """The worker's clock, since it runs on this machine."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000


def start_stubborn(master, **fields):
    token = master.submit(STUBBORN, **fields)
    return token, [int(line) for line in master.lines(token, 2)]


def start_gated(worker, master, **fields):
    """An attempt that succeeds once the returned function is called."""
    gate = worker.home / f"gate{next(tokens)}"
    token = master.submit(f"until [ -e {gate} ]; do sleep 0.01; done", **fields)
    master.expect(STARTED, token)
    return token, gate.touch


def wait_until_closed(master):
    while master.receive():
        pass


class TestKey(RemoteFixtures):
    def test_a_key_may_be_saved_by_any_editor(self, unstarted):
        unstarted.key_file.write_bytes(b"\xef\xbb\xbf \t" + KEY.hex().upper().encode() + b"\r\n\r\n")
        assert unstarted.start().connect().run("echo well").log == b"well\n"
        assert f"listening on port {unstarted.port}" in unstarted.stderr()

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            (b"\n", "is empty"),
            (KEY.hex()[1:].encode(), "has 63 digits"),
            (KEY.hex().encode() + b"\n(1 row)", "character 65 of the key"),
            (KEY.hex().encode() + b"\0", "character 65 of the key"),
            (KEY.hex().encode("utf-16"), "is in UTF-16"),
            (b"0" * 5000, "too long"),
        ],
        ids=["empty", "short", "footer", "nul", "utf16", "long"],
    )
    def test_anything_else_is_refused_with_the_cause(self, unstarted, text, cause):
        unstarted.key_file.write_bytes(text)
        said = unstarted.refusal()
        assert cause in said
        assert KEY.hex()[8:24] not in said

    def test_a_port_in_use_is_named(self, unstarted):
        with socket.create_server(("127.0.0.1", 0)) as other:
            assert "already in use" in unstarted.refusal("--listen", f"127.0.0.1:{other.getsockname()[1]}")

    def test_tls_1_2_is_refused_even_with_the_key(self, worker):
        command = ["openssl", "s_client", "-connect", f"127.0.0.1:{worker.port}", "-psk_identity", "dsched"]
        for version, status in [("-tls1_3", 0), ("-tls1_2", 1)]:
            done = subprocess.run(
                [*command, "-psk", KEY.hex(), version], input=b"", capture_output=True, timeout=TIMEOUT
            )
            assert done.returncode == status


class TestStrangers(RemoteFixtures):
    def test_wrong_keys_and_garbage_harm_nothing_and_fill_no_log(self, worker, master):
        token, release = start_gated(worker, master)
        for _ in range(50):
            assert not worker.dial(bytes(32)).socket.shake_hands()
            with socket.create_connection(("127.0.0.1", worker.port)) as stranger:
                stranger.sendall(encode(HELLO, version=1))
        release()
        assert master.result(token).outcome == EXITED
        assert "127.0.0.1: it has the wrong key" in worker.stderr()
        assert len(worker.stderr().splitlines()) < 15

    @pytest.mark.parametrize("frame", [b"\xff" * 9, HEADER.pack(RUN, 96 * 2**20)], ids=["garbage", "oversized"])
    def test_a_bad_frame_closes_only_its_connection(self, worker, master, frame):
        other = worker.connect()
        other.socket.sendall(frame)
        assert other.receive() is None
        assert master.run("echo well").log == b"well\n"

    def test_another_version_is_told_ours(self, worker):
        other = worker.dial()
        assert other.socket.shake_hands()
        other.send(HELLO, version=2)
        assert other.expect(WELCOME).version == 1
        assert other.receive() is None

    def test_a_crowd_cannot_displace_a_master_in_its_handshake(self, worker):
        slow = worker.dial()
        worker.child.send_signal(signal.SIGSTOP)  # or the answer might come in time to finish the handshake
        slow.socket.say_hello()
        worker.child.send_signal(signal.SIGCONT)
        crowd = [socket.create_connection(("127.0.0.1", worker.port), TIMEOUT) for _ in range(300)]
        for stranger in crowd:
            stranger.sendall(b"\x16")
        eventually(lambda: "too many connections" in worker.stderr())
        assert slow.socket.shake_hands()
        assert worker.connect().run("echo well").log == b"well\n"
        assert slow.greet(0).run("echo well").log == b"well\n"
        for stranger in crowd:
            stranger.close()

    def test_the_silent_are_closed_in_time(self, worker, master):
        master.ping(lease_ms=1)
        with socket.create_connection(("127.0.0.1", worker.port), TIMEOUT) as stranger:
            assert master.receive() is None
            assert stranger.recv(1) == b""
        assert "silent for 3000 ms" in worker.stderr()

    def test_large_scripts_and_logs_pass_through_tls(self, master):
        result = master.run("#\n" * 2_000_000 + "seq 300000")
        assert result.log == "".join(f"{n}\n" for n in range(1, 300_001)).encode()


class TestLeases(RemoteFixtures):
    def test_a_lease_holds_while_the_worker_is_frozen(self, worker, master):
        token, pids = start_stubborn(master, clock_ms=master.welcome.clock_ms, lease_ms=LONG_MS)
        echo = master.ping(lease_ms=LONG_MS).clock_ms
        master.ping(clock_ms=echo, lease_ms=1000)
        master.settle()
        worker.child.send_signal(signal.SIGSTOP)
        eventually(lambda: not any(map(is_alive, pids)))
        assert clock_ms() >= echo + 1000
        worker.child.send_signal(signal.SIGCONT)
        heir = worker.connect()
        heir.logs = master.logs
        heir.send(ATTACH, token=token, offset=len(master.logs[token]))
        result = heir.result(token)
        assert (result.outcome, result.error) == (LOST, b"its lease ran out")

    @pytest.mark.parametrize("outcome", [LOST, CANCELED], ids=["lease", "cancel"])
    def test_a_stopped_supervisor_does_not_keep_its_attempt_alive(self, master, outcome):
        token, pids = start_stubborn(master, clock_ms=master.welcome.clock_ms, lease_ms=LONG_MS)
        os.kill(parent_of(pids[0]), signal.SIGSTOP)
        if outcome == LOST:
            master.ping(lease_ms=1)
        else:
            master.send(CANCEL, token=token)
        assert master.result(token).outcome == outcome
        assert not any(map(is_alive, pids))

    def test_pings_renew_only_the_attempts_of_their_connection(self, worker, master):
        silent = worker.connect()
        renewed, release = start_gated(worker, master, clock_ms=master.ping().clock_ms, lease_ms=2000)
        echo = master.ping(lease_ms=2000).clock_ms
        abandoned = silent.submit("sleep 600", clock_ms=silent.ping().clock_ms, lease_ms=2000)
        pid = silent.expect(STARTED, abandoned).pid

        def renew():
            nonlocal echo
            echo = master.ping(clock_ms=echo, lease_ms=2000).clock_ms
            master.send(PING, clock_ms=1, lease_ms=2000)  # an old echo shortens nothing
            return not is_alive(pid)

        eventually(renew)
        release()
        assert master.result(renewed).outcome == EXITED
        assert silent.result(abandoned).outcome == LOST

    def test_an_echo_from_the_future_buys_no_time(self, master):
        master.ping()
        assert master.run("sleep 600", clock_ms=2**62, lease_ms=300).outcome in (LOST, REVOKED)

    def test_the_longest_lease_does_not_overflow(self, master):
        assert master.run("true", clock_ms=master.welcome.clock_ms, lease_ms=2**63 - 1).outcome == EXITED

    def test_what_expires_before_it_starts_never_starts(self, worker, master):
        late = master.run("true", clock_ms=1, lease_ms=1)
        for _ in range(2):
            start_gated(worker, master)
        queued = master.run("true", clock_ms=master.ping().clock_ms, lease_ms=200)
        assert [(result.outcome, result.start_time) for result in (late, queued)] == [(REVOKED, 0)] * 2


class TestSharing(RemoteFixtures):
    def test_an_attempt_answers_only_to_its_scope(self, worker, master):
        token, release = start_gated(worker, master)
        copy = worker.connect(scope=7)
        for kind in (ATTACH, CANCEL):
            copy.send(kind, token=token)
            assert copy.expect(UNKNOWN, token).is_foreign
        twin = worker.connect(scope=8)
        assert twin.run("echo twin", token=token).log == b"twin\n"
        release()
        assert master.result(token).outcome == EXITED
        copy.send(ACK, token=token)
        copy.settle()
        master.send(ATTACH, token=token)
        assert master.result(token).outcome == EXITED

    def test_a_run_that_comes_after_its_heir_asked_never_starts(self, worker, master):
        heir, token = worker.connect(), next(tokens)
        heir.send(ATTACH, token=token)
        assert not heir.expect(UNKNOWN, token).is_foreign
        assert master.expect(UNKNOWN, master.submit("true", token))

    def test_a_master_that_loses_an_attempt_is_made_to_dial_again(self, worker, master):
        token, release = start_gated(worker, master)
        heir = worker.connect()
        heir.send(ATTACH, token=token)
        wait_until_closed(master)
        release()
        assert heir.result(token).outcome == EXITED
        assert "silent" not in worker.stderr()

    def test_each_master_hears_how_busy_the_others_keep_the_worker(self, worker, master):
        other = worker.connect()
        _, release = start_gated(worker, other)
        assert master.expect(STATUS).busy == 1
        assert other.ping().busy == 0
        assert worker.connect().welcome.busy == 1
        release()
        assert master.expect(STATUS).busy == 0

    def test_only_so_many_unacknowledged_results_are_kept(self, master):
        batches = [[next(tokens) for _ in range(1024)] for _ in range(65)]
        for batch in batches:
            master.socket.sendall(b"".join(encode(RUN, token=token) for token in batch))
            assert all(master.receive().kind == RESULT for _ in batch)
        for token, answer in [(batches[0][-1], UNKNOWN), (batches[1][0], RESULT)]:
            master.send(ATTACH, token=token)
            assert master.receive().kind == answer


class TestStopping(RemoteFixtures):
    def test_sigterm_lets_running_attempts_finish_and_deliver(self, worker, master):
        running = [start_gated(worker, master) for _ in range(2)]
        queued = master.submit("true")
        master.settle()
        worker.child.terminate()
        assert master.expect(WELCOME).slots == 0
        assert master.result(queued).outcome == master.run("true").outcome == REVOKED
        master.send(ACK, token=queued)
        master.settle()
        master.close()

        heir = worker.connect()
        for token, release in running:
            release()
            heir.send(ATTACH, token=token)
            assert heir.result(token).outcome == EXITED
            heir.send(ACK, token=token)
        assert worker.child.wait(TIMEOUT) == 0
        assert "acknowledged" not in worker.stderr()

    @pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
    def test_a_second_signal_ends_them_and_no_acknowledgement_is_needed(self, worker, master, signal_number):
        token, pids = start_stubborn(master)
        worker.child.terminate()
        master.expect(WELCOME)
        worker.child.send_signal(signal_number)
        assert master.result(token).outcome == LOST
        assert not any(map(is_alive, pids))
        assert worker.child.wait(TIMEOUT) == 0

    def test_a_killed_worker_takes_its_children_with_it(self, worker, master):
        assert master.welcome.accounts == os.fsencode("\0".join([*TENANTS, ""]))
        _, pids = start_stubborn(master)
        worker.child.kill()
        eventually(lambda: not any(map(is_alive, pids)))

    def test_the_next_worker_ends_what_a_killed_worker_and_supervisor_left(self, worker, master):
        _, pids = start_stubborn(master)
        supervisor = parent_of(pids[0])
        worker.child.send_signal(signal.SIGSTOP)
        eventually(lambda: status_of(worker.child.pid)["State"].startswith("T"))
        os.kill(supervisor, signal.SIGKILL)
        worker.child.kill()
        worker.child.wait()
        assert all(map(is_alive, pids))
        worker.start()
        assert not any(map(is_alive, pids))

    def test_a_result_is_kept_through_a_stop_until_its_lease_ends(self, worker, master):
        echo = master.ping().clock_ms
        master.result(master.submit("true", clock_ms=echo, lease_ms=6500))
        worker.child.terminate()
        assert worker.child.wait(TIMEOUT) == 0
        assert clock_ms() >= echo + 6500

    def test_a_second_signal_does_not_wait_for_a_result_s_lease(self, worker, master):
        master.result(master.submit("true", clock_ms=master.welcome.clock_ms, lease_ms=LONG_MS))
        worker.child.terminate()
        master.expect(WELCOME)
        worker.child.terminate()
        assert worker.child.wait(TIMEOUT) == 0
