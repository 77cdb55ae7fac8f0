-- Defining and checking dependencies.  Nothing commits, so no master sees these runs.
BEGIN;
SELECT no_plan();
SET LOCAL search_path = public, dsched;
SET LOCAL timezone = 'UTC';

\ir include/refused.sql

CREATE FUNCTION step(name text, VARIADIC after text[] DEFAULT '{}') RETURNS jsonb
RETURN task(name, sql('SELECT 1'), after);

CREATE FUNCTION waiter(action jsonb) RETURNS int
RETURN define_process('down', ARRAY[step('before'), task('w', action, '{before}'), step('later', 'w'), step('aside')]);

CREATE FUNCTION nested(levels int) RETURNS jsonb LANGUAGE sql AS $$
    SELECT CASE levels WHEN 0 THEN dsched.depends_on('up') ELSE dsched.all_of(nested(levels - 1)) END
$$;

SELECT define_process('up', ARRAY[step('extract'), step('load', 'extract')]);

SELECT refused(format('waiter(%s)', action), pattern)
FROM (VALUES
    ($$depends_on('upp')$$,                         '42704: process "upp" does not exist | Perhaps you meant "up".'),
    ($$depends_on('up', task => 'laod')$$,          '42704: process "up" has no task "laod" | %"load".'),
    ($$depends_on('down', task => 'befor')$$,       '42704: process "down" has no task "befor" | %"before".'),
    ($$depends_on('up', 'yesturday')$$,             '22023: %"yesturday"%Perhaps you meant "yesterday"%'),
    ($$depends_on('up', 'last10001Days')$$,         '54000: %'),
    ($$depends_on('up', require => 'all')$$,        '22023: %"each", "any", "scheduled".'),
    ($$depends_on('up', on_failure => 'skip')$$,    '22023: %"fail", "wait".'),
    ($$depends_on('up', shift => '101 years')$$,    '22023: option "months" of the shift of %'),
    ($$depends_on(NULL)$$,                          '22004: option "process" of % must not be null'),
    ($$all_of(VARIADIC '{}')$$,                     '22023: % at least one item'),
    ($$any_of(depends_on('up'), NULL)$$,            '22004: each item of %'),
    ($$any_of(depends_on('up'), shell('true'))$$,   '22023: invalid value for the type of an item %"shell"%'),
    ($$nested(33)$$,                                '54000: % more than 32 levels %'),
    ($$all_of(VARIADIC array_fill(depends_on('up'), '{10001}'))$$, '54000: % more than 10000 items'),
    ($$depends_on('down')$$,                        '42P17: task "w" of process "down" would wait for itself%'),
    ($$depends_on('down', 'recent3Days', 'later')$$, '42P17: % task "later" cannot end first%'),
    ($$all_of(depends_on('up'), depends_on('down', 'thisWeek', 'w'))$$, '42P17: %')
) AS cases (action, pattern);

SELECT lives_ok(format('SELECT waiter(%s)', action), action || ' is accepted')
FROM unnest(ARRAY[
    $$depends_on('down', 'lastScheduled')$$, $$depends_on('down', task => 'before')$$,
    $$depends_on('down', task => 'aside')$$, $$depends_on('down', shift => '-1 day')$$,
    $$depends_on('down', 'thisWeek', require => 'any')$$, $$any_of(depends_on('down'), depends_on('up'))$$,
    $$nested(32)$$
]) AS action;

SELECT waiter(depends_on('default/up', 'YESTERDAY', require => 'ANY', shift => '0')) AS version \gset
SELECT is(waiter(depends_on('up', 'yesterday', require => 'any')), :version, 'spelling makes no new version');
SELECT waiter(depends_on('up', shift => '-1 mon +2 days -3:00:00.000001')) AS version \gset
SET LOCAL intervalstyle = iso_8601;
SELECT is(waiter(depends_on('up', shift => 'P-1M2DT-3H-0.000001S')), :version, 'nor does IntervalStyle');
SELECT isnt(waiter(depends_on('up', shift => 'P1D')), waiter(depends_on('up', shift => 'PT24H')),
    'a day is not 24 hours');
SELECT is((SELECT task_type FROM tasks WHERE task = 'w'), 'DEPENDENT', 'the task type is DolphinScheduler''s');

SELECT is((SELECT start_time FROM explain_dependency(depends_on('up', 'currentHour', shift => shift::interval),
                                                     '2024-03-31 12:30 Europe/Berlin', 'Europe/Berlin')),
          expected::timestamptz, 'a shift of ' || shift || ' is calendar arithmetic in the zone')
FROM (VALUES ('-1 mon', '2024-02-29 12:00+01'), ('-1 day', '2024-03-30 12:00+01'), ('-24 h', '2024-03-30 11:00+01'))
    AS cases (shift, expected);

SELECT refused($$drop_process('up')$$, '55006: cannot drop process "up" | Process "down" depends on it.%');
SELECT waiter(depends_on('down', 'yesterday'));
SELECT is(ARRAY(SELECT upstream_code = process_definition_code FROM t_ds_process_reference), '{t}',
    'only the current version''s references are kept');
SELECT lives_ok($$SELECT drop_process('down')$$, 'a process that names only itself can be dropped');

-- Rights
CREATE ROLE dependencies_ann;
GRANT USAGE ON SCHEMA dsched TO dependencies_ann;
SELECT refused($$define_process('hers', ARRAY[task('w', depends_on('up'))], run_as => 'dependencies_ann')$$,
    '42501: permission denied to depend on process "up" | Role "dependencies_ann", the owner %');
SET LOCAL ROLE dependencies_ann;
SELECT refused($$waiter(depends_on('up'))$$, '42704: process "up" does not exist | The view %');
SELECT refused($$check_dependency(depends_on('up'), now())$$, '42704: process "up" does not exist | The view %');
SELECT refused($$explain_dependency(depends_on('up'), now())$$, '42704: process "up" does not exist | The view %');
SELECT define_process('hers', ARRAY[step('a')]);
RESET ROLE;
SELECT waiter(depends_on('hers'));
SET LOCAL ROLE dependencies_ann;
SELECT refused($$drop_process('hers')$$, '55006: % | A process that you may not read depends on it. | %');
RESET ROLE;

SELECT refused(call, pattern)
FROM (VALUES
    ($$check_dependency(shell('true'), now())$$,                 '22023: %'),
    ($$check_dependency('7', now())$$,                           '22023: %'),
    ($$check_dependency(depends_on('up'), NULL)$$,               '22004: %'),
    ($$check_dependency(depends_on('up'), 'infinity')$$,         '22008: %'),
    ($$check_dependency(depends_on('up', task => 'x'), now())$$, '42704: %'),
    ($$check_dependency(depends_on('up'), now(), 'Asia/Shangai')$$, '22023: %"Asia/Shanghai".')
) AS cases (call, pattern);

-- Verdicts
SELECT mark_success('up', '2023-07-02 10:00', '{extract}');
SELECT is(check_dependency(depends_on('up', task => 'extract'), '2023-07-02'), 'SUCCESS', 'a task is judged by itself');
SELECT is(check_dependency(depends_on('up'), '2023-07-02'), 'WAITING', 'one partial run is not the whole process');
SELECT mark_success('up', '2023-07-02 09:00', '{load}');
SELECT is(check_dependency(depends_on('up'), '2023-07-02'), 'SUCCESS', 'two that cover it are');
SELECT start_process('up', '2023-07-02 08:00', tasks => '{load}');
SELECT is(ARRAY[check_dependency(depends_on('up', task => 'extract'), '2023-07-02'),
                check_dependency(depends_on('up', task => 'load'), '2023-07-02')], '{SUCCESS,WAITING}',
    'the latest submission decides, whatever its schedule time, and only for its own tasks');

SELECT mark_success('up', '2023-07-31 12:00', '{extract}') AS oldest \gset
SELECT max(mark_success('up', '2023-08-01'::timestamptz - n * interval '1 s', '{load}')) AS newest
FROM generate_series(1, 100) AS n \gset
SELECT mark_success('up', '2023-08-01');
SELECT results_eq($$SELECT run_id FROM explain_dependency(all_of(depends_on('up', task => 'extract'),
                                                                 depends_on('up', task => 'load')), '2023-07-31')$$,
    ARRAY[:oldest, :newest]::bigint[], 'a crowded period is searched by place, as far down as need be');
SELECT is((SELECT run_id FROM explain_dependency(depends_on('up', task => 'extract'),
                                                 '2023-07-31 21:00', 'Asia/Dhaka')),
    :newest + 1::bigint, 'also where it spans two days of UTC');
INSERT INTO t_ds_command (process_instance_id, command_type) VALUES (:oldest + 1, 4);
SELECT results_eq($$SELECT run_id, result FROM explain_dependency(depends_on('up', task => 'load'), '2023-07-31')$$,
    format($$VALUES (%s::bigint, 'WAITING')$$, :oldest + 1), 'a pending retry comes before every result');

SELECT define_process('monthly', ARRAY[task('a', sql('SELECT 1'))], time_zone => 'UTC');
SELECT schedule_process('monthly', '0 0 1 * *', start_at => '2020-01-01');
SELECT max(mark_success('monthly', '2023-07-01'::timestamptz + days * interval '1 day')) AS last_marked
FROM unnest('{1, 25, 3, 20, 9}'::int[]) AS days \gset
SELECT mark_success('monthly', '2023-08-02');
SELECT is((SELECT run_id FROM explain_dependency(depends_on('monthly', 'lastScheduled'), '2023-07-31')),
    :last_marked::bigint, 'a crowded period of many days is searched by place too');

SELECT schedule_process('up', '* * * * * ?', start_at => '2020-01-01', end_at => '2099-01-01');
SELECT results_eq($$SELECT count(*), max(reason) FILTER (WHERE result = 'FAILED')
                    FROM explain_dependency(depends_on('up', on_failure => 'wait'), '2023-01-01')$$,
    $$VALUES (20001::bigint, 'a check may cover at most 20000 periods; use a shorter date value')$$,
    'a check is bounded');
SELECT is(check_dependency(depends_on('up', 'lastScheduled'), '2023-08-01 00:00:00.5'), 'SUCCESS',
    'lastScheduled needs one period, however often the upstream fires');
SELECT is(ARRAY[check_dependency(depends_on('up', require => 'scheduled'), '2019-01-01'),
                check_dependency(depends_on('up', require => 'scheduled', on_failure => 'wait'), '2019-01-01'),
                check_dependency(depends_on('up', 'lastScheduled'), '2019-01-01')], '{FAILED,WAITING,FAILED}',
    'no fire time means a wait that nothing will end');

SELECT * FROM finish();
ROLLBACK;
