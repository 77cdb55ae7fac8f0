"""Who gets into the console: only a role whose password the server has checked, and only from our own pages."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.console import ADMIN, PASSWORD, basic
from harness.proxy import reserve_port
from web_servers import make_certificate

PAGES = {"X-Requested-With": "dsched"}
LOGIN = {"user": ADMIN, "password": PASSWORD}


def try_login(console, user, password=PASSWORD):
    return console.anonymous().post("session", {"user": user, "password": password})


def cookie_name(console):
    return console.anonymous().request("DELETE", "session").headers["Set-Cookie"].partition("=")[0]


def test_a_role_logs_in_by_basic_or_for_a_cookie(db, console):
    assert console.as_role("安").get("session").json["user"] == "安"
    page = console.login("bob")
    assert page.get("session").json["database"] == db.name

    value, *attributes = try_login(console, "bob").headers["Set-Cookie"].split("; ")
    assert attributes == ["Max-Age=43200", "HttpOnly", "SameSite=Strict"]
    assert PASSWORD.encode() not in bytes.fromhex(value.partition("=")[2])
    for proxy in ({"X-Forwarded-Proto": "https"}, {"Forwarded": "proto=https"}):
        assert console.anonymous(proxy).post("session", LOGIN).headers["Set-Cookie"].endswith("; Secure")

    farewell = page.request("DELETE", "session")
    assert farewell.status == 204
    assert farewell.headers["Set-Cookie"].startswith(value.partition("=")[0] + "=; Max-Age=0;")

    for path in ("session", "runs", "/metrics"):
        refusal = console.anonymous().get(path)
        assert (refusal.status, refusal.headers["WWW-Authenticate"].split()[0]) == (401, "Basic")
    assert "WWW-Authenticate" not in console.anonymous(PAGES).get("runs").headers


def test_basic_credentials_that_a_browser_has_kept_do_not_override_its_login(console):
    page = console.login("ann")
    assert page.get("session", basic(ADMIN)).json["user"] == "ann"
    assert console.get("session", PAGES).status == 401

    # A link, such as that to a log's download, cannot add a header.
    cookie = page.headers["Cookie"]
    assert console.get("session", {"Cookie": cookie}).json["user"] == "ann"
    assert console.get("session", {"Cookie": cookie[:-2]}).json["user"] == ADMIN


def test_the_console_lends_no_credentials_of_its_own(db, make_console, tmp_path):
    passfile = tmp_path / "pgpass"
    passfile.touch(0o600)
    passfile.write_text(f"*:*:*:*:{PASSWORD}\n")
    services = tmp_path / "services"
    services.write_text(f"[ours]\ndbname={db.name}\nuser={ADMIN}\npassword={PASSWORD}\n")
    env = {"PGUSER": ADMIN, "PGPASSWORD": PASSWORD, "PGPASSFILE": str(passfile), "PGSERVICEFILE": str(services)}
    console = make_console(db, "-d", f"service=ours user={ADMIN} password='{PASSWORD}'", env=env | {"PGDATABASE": "x"})

    for user, password in [
        (ADMIN, ""),
        ("", PASSWORD),
        (ADMIN, "wrong"),
        (ADMIN, "\0"),
        (ADMIN, f"{PASSWORD}\0more"),
        (f"{ADMIN}\0more", PASSWORD),
        (f"user={ADMIN}", PASSWORD),
        (ADMIN, "x" * 1025),
        ("postgres", "trusted"),
    ]:
        assert try_login(console, user, password).status == 401, (user, password)
        assert console.get("runs", basic(user, password)).status == 401, (user, password)
    assert 'as "postgres": the server did not ask for the password' in console.log()
    session = console.as_role("ann").get("session").json
    assert (session["user"], session["database"]) == ("ann", db.name)


def test_a_wrong_password_does_not_get_in_by_falling_back_from_tls_to_trust(cluster, make_console):
    certificate, key = cluster.data / "server.crt", cluster.data / "server.key"
    make_certificate(certificate, key)
    shutil.chown(key, cluster.data.stat().st_uid)
    rules = ("local all all trust", "hostssl all all 127.0.0.1/32 scram-sha-256", "host all all 127.0.0.1/32 trust")
    (cluster.data / "pg_hba.conf").write_text("\n".join(rules))
    with reserve_port() as port:
        cluster.restart({"ssl": "on", "listen_addresses": "127.0.0.1", "port": port.getsockname()[1]})
    console = make_console(cluster.connect(), "-d", "host=127.0.0.1 sslmode=prefer")
    assert try_login(console, ADMIN).status == 200
    assert try_login(console, ADMIN, "wrong").status == 401
    assert "the server did not ask for the password" in console.log()


def test_a_refusal_tells_a_stranger_nothing_and_the_log_the_reason(db, console):
    forged = "x\nFATAL:  57P03: forged"
    refusals = [try_login(console, user, "wrong") for user in (ADMIN, "nobody", "postgres", forged)]
    assert {(refusal.status, refusal.body) for refusal in refusals} == {(401, refusals[0].body)}
    assert "password authentication failed" in console.log()
    assert 'role "nobody" does not exist' in console.log()
    assert [line for line in console.log().splitlines()[1:] if not line.startswith("dsched console: client")] == []

    for header in ("Basic", "Basic ====", "Basic !", "Basic YQ==", "Bearer x", "Basic " + "A" * 4000):
        assert console.get("runs", {"Authorization": header}).status == 401
    for body in (b"", b"[", b"\xff", {"user": ADMIN}, {"user": 1, "password": 2}, LOGIN | {"more": 1}):
        assert console.anonymous().post("session", body).status == 400


def test_a_role_that_cannot_use_dsched_is_told_why(db, console):
    db.create_role("outsider", usage=False)
    refusal = console.as_role("outsider").get("runs")
    assert (refusal.status, refusal.json["message"]) == (403, 'role "outsider" may not use schema dsched')

    db.execute("ALTER ROLE outsider CONNECTION LIMIT 0")
    assert try_login(console, "outsider").status == 503
    assert try_login(console, "outsider", "wrong").status == 401

    db.execute("ALTER ROLE outsider CONNECTION LIMIT -1")
    db.execute(f"REVOKE CONNECT ON DATABASE {db.name} FROM PUBLIC")
    assert try_login(console, "outsider").json["message"] == f'permission denied for database "{db.name}"'

    console.stop()
    console.start("-d", "postgres")
    assert try_login(console, ADMIN).json["message"] == 'database "postgres" has no extension dsched'


def test_a_changed_password_takes_effect_at_once(console):
    clients = [console.login("ann"), console.as_role("ann")]
    assert [client.get("session").status for client in clients] == [200, 200]
    console.give_password("ann", "new:one")
    assert [client.get("session").status for client in clients] == [401, 401]
    assert console.get("session", basic("ann", "new:one")).status == 200


def test_a_cookie_holds_only_under_its_key_for_its_database_until_it_expires(db, make_console, tmp_path):
    plain, edited = tmp_path / "plain", tmp_path / "edited"
    plain.write_text("k" * 32)
    edited.write_bytes(b"\xef\xbb\xbf" + b"k" * 32 + b"\r\n")
    first = make_console(db, "--key-file", plain)
    cookie = first.login().headers["Cookie"]

    def status_at(*options):
        other = make_console(db, *options)
        return other.anonymous({"Cookie": f"{cookie_name(other)}={cookie.partition('=')[2]}"}).get("session").status

    assert status_at("--key-file", edited) == 200
    assert status_at("--key-file", plain, "-d", "postgres") == 401
    assert status_at() == 401
    for damaged in (cookie[:-1] + ("1" if cookie[-1] == "0" else "0"), cookie[:-2], cookie[:29], cookie + "00" * 2000):
        assert first.anonymous({"Cookie": damaged}).get("session").status == 401

    brief = make_console(db, "--session-lifetime", "1").login()
    wait_until(lambda: brief.get("session").status == 401, "the session to end")

    plain.write_text("k" * 31 + "\n")
    with pytest.raises(RuntimeError, match="has fewer than 32 characters"):
        make_console(db, "--key-file", plain)


def test_consoles_on_one_host_share_a_cookie_only_if_they_share_key_file_and_database(db, make_console, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    ours.write_text("k" * 32)
    theirs.write_text("l" * 32)
    lines = [("--key-file", ours), ("--key-file", ours, "-d", "postgres"), ("--key-file", theirs), (), ()]
    consoles = [make_console(db, *line) for line in lines]
    assert len(set(map(cookie_name, consoles))) == len(consoles)
    assert make_console(db, "--key-file", ours).anonymous(consoles[0].login().headers).get("session").status == 200


def test_a_login_after_a_restart_replaces_the_cookie_of_the_key_that_is_gone(console):
    site = {"Host": "ours.example:8080"}
    name, _, value = console.anonymous(site).post("session", LOGIN).headers["Set-Cookie"].partition("=")
    console.stop()
    console.start()
    refusal = console.anonymous(site).get("session", {"Cookie": f"{name}={value.partition(';')[0]}"})
    assert refusal.json["message"] == "the session has ended"
    assert console.anonymous(site).post("session", LOGIN).headers["Set-Cookie"].startswith(f"{name}=")


def test_no_other_origin_can_change_anything(db, console):
    page = console.login()
    for foreign in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://ours.example.evil.example", "Host": "ours.example"},
    ):
        assert page.post("runs", {}, foreign).status == 403
        assert console.post("runs", {}, foreign).status == 403
        assert console.anonymous().post("session", LOGIN, foreign).status == 403
    for own in (
        {"Origin": console.url.rstrip("/")},
        {"Origin": "https://ours.example", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "http://ours.example", "X-Forwarded-Host": "ours.example, inner"},
    ):
        assert console.anonymous().post("session", LOGIN, own).status == 200

    bare = console.anonymous({"Cookie": page.headers["Cookie"]})
    assert bare.get("session").status == 200
    assert bare.post("runs", {}).status == 403
    assert bare.request("DELETE", "session").status == 403


def test_guesses_are_limited_even_in_parallel_and_lock_out_no_one_else(console):
    page = console.login("ann")

    def guess(number):
        """A 503 says that its turn did not come, and so that it was not tried."""
        return wait_until(lambda: (status := try_login(console, "ann", f"guess {number}").status) != 503 and status)

    with ThreadPoolExecutor(14) as pool:
        guesses = list(pool.map(guess, range(14)))
    assert sorted(guesses) == [401] * 10 + [429] * 4

    right = console.get("session", basic("ann"))
    assert right.status == 429
    assert 0 < int(right.headers["Retry-After"]) <= 30
    assert page.get("session").status == 200
    assert console.login("bob").get("session").status == 200
