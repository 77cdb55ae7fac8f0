-- A plain role defines and sees its own processes, and nothing else.
BEGIN;
SELECT no_plan();

CREATE ROLE ds_alice;
CREATE ROLE ds_bob;
CREATE ROLE ds_heir IN ROLE ds_alice;
CREATE ROLE ds_aloof NOINHERIT IN ROLE ds_alice;
CREATE ROLE ds_stranger;
GRANT USAGE ON SCHEMA dsched TO ds_alice, ds_bob, ds_aloof;

CREATE FUNCTION define(process text, run_as regrole DEFAULT NULL, action jsonb DEFAULT dsched.sql('SELECT 1'))
RETURNS int
RETURN dsched.define_process(process, ARRAY[dsched.task('t', action)], run_as => run_as);

CREATE FUNCTION error_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE query;
    RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(' | ', SQLSTATE, SQLERRM, detail, hint);
END
$$;

-- A process appears here five times if all five views show it.
CREATE FUNCTION visible() RETURNS text
RETURN (SELECT string_agg(process || ' ' || views, ', ' ORDER BY process)
        FROM (SELECT process, count(*) AS views
              FROM (SELECT process FROM dsched.processes UNION ALL SELECT DISTINCT process FROM dsched.process_versions
                    UNION ALL SELECT process FROM dsched.tasks UNION ALL SELECT process FROM dsched.runs
                    UNION ALL SELECT process FROM dsched.task_runs) AS shown
              GROUP BY process) AS counted);

SET ROLE ds_stranger;
SELECT throws_ok('TABLE dsched.runs', '42501', NULL, 'without USAGE on the schema, a role sees no view');
SELECT throws_ok($$SELECT dsched.define_process('p', '{}')$$, '42501', NULL, 'and defines nothing');

SET ROLE ds_bob;
SELECT define('stock');
SELECT error_of($$SELECT dsched.drop_process('payroll')$$) AS exact_before,
       error_of($$SELECT dsched.drop_process('payrol')$$) AS near_before \gset
SET ROLE ds_alice;
SELECT is(define('payroll'), 1, 'a plain role defines a process');
SELECT is(current_user, 'ds_alice', 'and is itself again afterwards');
SELECT is((SELECT owner FROM dsched.processes), 'ds_alice', 'and owns it');

RESET ROLE;
INSERT INTO dsched.t_ds_process_instance (id, process_definition_code, process_definition_version, schedule_time, state,
    end_time, command_type, process_instance_priority, time_zone, executor_name)
SELECT code, code, 1, now(), 7, now(), 0, 2, 'UTC', user FROM dsched.t_ds_process_definition;
INSERT INTO dsched.t_ds_task_instance (process_instance_id, task_code, submit_time, end_time, attempt, state,
    name, task_type)
SELECT id, 1, now(), now(), 1, 7, 't', 'SQL' FROM dsched.t_ds_process_instance;
SELECT is(visible(), 'payroll 5, stock 5', 'a superuser sees everything');
SET ROLE ds_heir;
SELECT is(visible(), 'payroll 5', 'a role with the owner''s privileges sees the owner''s process');
SET ROLE ds_aloof;
SELECT is(visible(), NULL, 'a member that does not inherit them does not');

SET ROLE ds_bob;
SELECT is(visible(), 'stock 5', 'a plain role sees only its own');
SELECT is(error_of($$SELECT dsched.drop_process('payroll')$$), :'exact_before',
    'another''s process gives the same error as none');
SELECT is(error_of($$SELECT dsched.drop_process('payrol')$$), :'near_before', 'and is never hinted at');
SELECT throws_ok($$SELECT define('payroll', 'ds_bob')$$, '42501', 'permission denied to define process "payroll"',
    'and cannot be taken over');
SELECT throws_ok($$SELECT define('stock', 'ds_alice')$$, '42501',
    'permission denied to define process "stock" as role "ds_alice"', 'run_as takes membership');

CREATE FUNCTION pg_temp.is_own(process text) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
    ASSERT process = 'stock';
    RETURN true;
END
$$;
SELECT lives_ok(format('SELECT FROM dsched.%I WHERE pg_temp.is_own(process)', view),
    format('a filter on %s is shown no hidden row', view))
FROM unnest('{processes,process_versions,tasks,runs,task_runs}'::text[]) AS view;

SELECT throws_ok('TABLE dsched.t_ds_task_definition_log', '42501', NULL, 'a plain role cannot read a table');
SELECT throws_ok('UPDATE dsched.t_ds_process_definition SET version = 9', '42501', NULL, 'nor write one');
SELECT is(dsched._process_level('x', ARRAY[given], 'ds_stranger', 'ds_stranger'),
    word, format('a grant of level %s gives %s', cases.level, coalesce(word, 'nothing')))
FROM (VALUES (3, 'define'), (4, NULL), (-1, NULL)) AS cases (level, word),
    CAST((1, current_user::regrole, current_user, cases.level) AS dsched.t_ds_relation_project_user) AS given;

SELECT throws_ok($$SELECT define('stock', action => dsched.shell('true'))$$, '42501',
    'permission denied to define shell task "t"', 'a shell task takes pg_execute_server_program');
RESET ROLE;
SELECT throws_ok($$SELECT define('stock', action => dsched.shell('true'))$$, '42501',
    'permission denied to define shell task "t"', 'of the owner, whoever defines it');
GRANT pg_execute_server_program TO ds_bob;
SET ROLE ds_bob;
SELECT is(define('stock', action => dsched.shell('true')), 2, 'with that role, it is accepted');

SET ROLE ds_heir;
SELECT define('payroll', action => dsched.sql('SELECT 2'));
SELECT results_eq('SELECT owner, defined_by FROM dsched.process_versions WHERE is_current',
    $$VALUES ('ds_alice', 'ds_heir')$$, 'a member''s version keeps the owner');

RESET ROLE;
CREATE SCHEMA mine AUTHORIZATION ds_bob;
SET ROLE ds_bob;
CREATE FUNCTION mine.now() RETURNS timestamptz RETURN timestamptz '1999-01-01 00:00Z';
CREATE FUNCTION mine.never(text, text) RETURNS boolean RETURN false;
CREATE OPERATOR mine.= (FUNCTION = mine.never, LEFTARG = text, RIGHTARG = text);
SET LOCAL search_path = mine, pg_catalog, public;
DISCARD PLANS;
SELECT define('stock') AS version, current_setting('search_path') AS path \gset
RESET search_path;
SELECT results_eq('SELECT version, update_time FROM dsched.processes', 'VALUES (3, now())',
    'the caller''s functions and operators do not replace ours');
SELECT is(:'path'::text, 'mine, pg_catalog, public', 'and the caller gets its search_path back');

RESET ROLE;
ALTER ROLE ds_bob RENAME TO ds_robert;
SET ROLE ds_robert;
SELECT is(visible(), NULL, 'the owner''s OID under another name inherits nothing');
RESET ROLE;
CREATE ROLE ds_bob;
GRANT USAGE ON SCHEMA dsched TO ds_bob;
SET ROLE ds_bob;
SELECT is(visible(), NULL, 'nor does the owner''s name with another OID');
RESET ROLE;
SELECT throws_ok($$SELECT define('stock')$$, '42704', 'owner "ds_bob" of process "stock" was dropped or renamed',
    'such a process needs a new owner');
SELECT is(define('stock', 'ds_bob'), 4, 'which makes a new version');
SET ROLE ds_bob;
SELECT is(visible(), 'stock 5', 'and hands over the history');
SELECT lives_ok($$SELECT dsched.drop_process('stock')$$, 'an owner drops its process');

RESET ROLE;
SELECT * FROM finish();
ROLLBACK;
