"""Fixtures for tests on real servers.  Run some with: make test-system TESTS='test/system/test_x.py -k name'

    from harness import shell, sql, task, wait_until

    def test_a_child_runs_after_its_parent(db, scratch):
        db.define("p", task("a", shell(f"date > {scratch}/a")), task("b", sql("SELECT 1"), after=["a"]))
        run_id = db.start("p")
        assert db.wait(run_id) == "SUCCESS"
        assert db.attempts(run_id) == [("a", 1, "SUCCESS"), ("b", 1, "SUCCESS")]

Fixtures
    db              a superuser's Database: new, with the extension and two masters, on a server that tests share
    empty_db        the same before CREATE EXTENSION
    cluster         a Cluster of the test's own, to break or reconfigure; cluster.db has the extension and two masters
    make_cluster    make_cluster(settings) gives a Cluster that is not started and has no extension
    make_worker     make_worker(db, name, groups, slots=4, proxied=False) gives a RemoteWorker that is defined and UP;
                    with start=False it is only defined.  Processes reach it with tenant=TENANT
    make_hook       make_hook(db, name) gives a Hook that is an alert channel of that name, in the alert group "ops"
    console         a Console that serves db
    make_console    make_console(db, *options, env=None) gives one for any database, with more of a command line
    browser         a Browser that is logged in nowhere; name it after the console that it visits
    postgresql, odbc    an emptied server of source_servers.py, which db has as data source "dw"
    scratch         a directory that both the test and its tasks can write
    dsched_program  the path of the built program
    installation    its spawn() starts a program as the servers' account

Database (harness/database.py)
    execute, rows, row, value, column    (query, *args): each %s takes an arg; without args the text is untouched
    call("stop_run", run_id)             any dsched function; keywords become named arguments, dicts jsonb
    define(process, *tasks, **options), start(process, **options), wait(run_id), run(process, *tasks)
    state(run_id), attempts(run_id), task_log(run_id, task), wait_for_task(run_id, task, state), wait_for_masters()
    create_role(name, *member_of), connect(user)      each returns a new session; roles are dropped after the test
    notices, connection (psycopg's), psql(script), env (PG* variables for a client program)

Cluster (harness/cluster.py)
    start(settings), stop(mode), restart(settings, mode), reload(settings)      settings: {"dsched.masters": 3}
    crash(pid)    SIGKILL for a backend; returns after recovery      kill()    SIGKILL for the postmaster
    connect(database, user), create_database(name), log(), wait_for_log(pattern), expect_crash(), pid, data

RemoteWorker (harness/remote_worker.py)
    start(), terminate(), wait(), kill(), freeze(), thaw(), wait_for_state(db, state), log(), pid, address, account
    link.cut(), link.reset(), link.heal()      if it is proxied

Console (harness/console.py) is also a Client, logged in as the superuser ADMIN
    get("runs", limit=5), post("runs", body), request(method, path, body)      each takes headers={...} too
        A path with no leading slash is under /api/v1.  The answer has status, headers, body, text and json
    as_role(name), login(name), anonymous()      a Client with Basic, with a cookie, or with neither.  A role that is
        missing is created, and its password is PASSWORD; give_password(role) does only the latter
    url, log(), pid, stop(), start(*options)

Browser (harness/browser.py) is one Chromium for each pytest process.  Its steps wait for their element
    visit(console, "#/runs", role=ADMIN) arrives logged in, open(console.url, link) does not; go(link), reload(), link
    click(role, name), fill(label, text), choose(label, option), press(*keys), focused(), log_in(user, password)
    see(text), see(text, role, name), find(role, name); all(role, name) and text() do not wait.  A name may be a pattern
    confirm(verb, sql) answers an operation's dialog once it shows that SQL; operate(verb, sql) opens it first
    A test fails on a script's error, a violation of the content security policy, a request to another origin, or a
    failed request whose status is not in expected_statuses

Sessions reconnect after a restart.  A test fails if its server's log shows a bug, or a crash that it did not declare.
"""

import itertools
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from psycopg.sql import Identifier

from harness import Cluster, Console, Installation, RemoteWorker
from harness.browser import Browser
from harness.database import FINISHED
from hooks import Hook
from source_servers import MariaDB, SecondCluster

WITH_EXTENSION = "with_extension"  # a template, since a copy costs a third of CREATE EXTENSION

database_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def installation():
    installation = Installation()
    yield installation
    installation.remove()


@pytest.fixture(scope="session")
def dsched_program(installation):
    return installation.program


@pytest.fixture
def scratch(installation):
    path = installation.new_directory("scratch")
    yield path
    shutil.rmtree(path)


@pytest.fixture
def make_cluster(installation):
    with ExitStack() as cleanup:

        def make(settings=None):
            cluster = Cluster(installation, settings)
            cleanup.callback(cluster.remove)
            cleanup.callback(show_log, cluster)
            return cluster

        yield make


@pytest.fixture
def cluster(make_cluster):
    cluster = make_cluster()
    cluster.start()
    cluster.db.create_extension()
    return cluster


@pytest.fixture(scope="session")
def shared_cluster(installation):
    cluster = Cluster(installation, {"dsched.databases": ""})
    try:
        cluster.start()
        cluster.db.execute("CREATE DATABASE %s", Identifier(WITH_EXTENSION))
        cluster.connect(WITH_EXTENSION).execute("CREATE EXTENSION dsched")
        cluster.close_sessions()
        yield cluster
    finally:
        cluster.remove()


@contextmanager
def new_database(shared_cluster, template):
    db = shared_cluster.create_database(f"test_{next(database_numbers)}", template)
    yield db
    try:
        drop_all_traces(shared_cluster, db)
        shared_cluster.check_log()
    finally:
        show_log(shared_cluster)
        shared_cluster.forget_log()


@pytest.fixture
def empty_db(shared_cluster):
    with new_database(shared_cluster, "template1") as db:
        yield db


@pytest.fixture
def db(shared_cluster):
    with new_database(shared_cluster, WITH_EXTENSION) as db:
        db.wait_for_masters()
        yield db


@pytest.fixture
def make_worker(installation):
    with ExitStack() as cleanup:

        def make(db, name="w1", groups=("default",), start=True, **options):
            worker = RemoteWorker(installation, name, **options)
            cleanup.callback(worker.remove)
            cleanup.callback(show_log, worker)
            worker.define(db, groups)
            if start:
                worker.start()
                worker.wait_for_state(db, "UP")
            return worker

        yield make


@pytest.fixture
def make_console():
    with ExitStack() as cleanup:

        def make(db, *options, env=None):
            console = Console(db)
            cleanup.callback(console.remove)
            cleanup.callback(show_log, console)
            console.start(*options, env=env)
            return console

        yield make


@pytest.fixture
def console(db, make_console):
    return make_console(db)


@pytest.fixture(scope="session")
def shared_browser():
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    yield shared_browser
    assert shared_browser.reset() == []


@pytest.fixture
def make_hook():
    hooks = {}

    def make(db, name="hook"):
        hooks[name] = Hook()
        db.call("define_alert_channel", name, "http", {"url": hooks[name].url})
        db.call("define_alert_group", "ops", list(hooks))
        return hooks[name]

    yield make
    for hook in hooks.values():
        hook.is_answering.set()
        hook.shutdown()
        hook.server_close()


@pytest.fixture(scope="session")
def source_server(installation):
    """Starts each kind of server when it is first asked for."""
    servers = {}

    def get(kind, db):
        server = servers[kind] = servers.get(kind) or kind(installation)
        server.reset()
        db.call("define_datasource", "dw", server.type, server.options())
        return server

    yield get
    for server in servers.values():
        server.remove()


@pytest.fixture
def postgresql(source_server, db):
    return source_server(SecondCluster, db)


@pytest.fixture
def odbc(source_server, db):
    return source_server(MariaDB, db)


def show_log(cluster):
    """pytest passes this on only if the test has failed."""
    print(cluster.log()[-20_000:], end="")


def drop_all_traces(cluster, db):
    cluster.close_sessions()
    if has_unfinished_runs(db):
        # Their children would hold the built-in worker's slots during later tests.
        cluster.restart({"dsched.databases": ""})
    else:
        db.close()
        cluster.reload({"dsched.databases": ""})
    cluster.db.execute("DROP DATABASE %s (FORCE)", Identifier(db.name))
    for role in cluster.db.column("SELECT rolname FROM pg_roles WHERE rolname !~ '^pg_' AND rolname <> user"):
        cluster.db.execute("DROP ROLE %s", Identifier(role))


def has_unfinished_runs(db):
    return db.value("SELECT to_regclass('dsched.runs')") and db.value(
        "SELECT EXISTS (SELECT FROM dsched.runs WHERE state::text <> ALL (%s))", list(FINISHED)
    )
