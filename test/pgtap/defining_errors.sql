-- Bad definitions: each gets a SQLSTATE and a message that names the cause, and none is stored.
BEGIN;
SELECT no_plan();

\ir include/refused.sql

SET LOCAL search_path = public, dsched;

CREATE FUNCTION step(name text, VARIADIC after text[] DEFAULT '{}') RETURNS jsonb
RETURN task(name, sql('SELECT 1'), after);

SELECT refused(format('define_process(%s, ARRAY[step(''a'')])', name), pattern)
FROM (VALUES
    ($$NULL$$,             '22004: argument "process" must not be null'),
    ($$''$$,               '42602: process name must not be empty'),
    ($$'default/'$$,       '42602: process name must not be empty'),
    ($$'/p'$$,             '42602: project name must not be empty'),
    ($$'default/a/b'$$,    '42602: % has more than one "/" | %'),
    ($$E'a\nb'$$,          '42602: process name must not contain control characters | %'),
    ($$E'a\u0085b'$$,      '42602: process name must not contain control characters | %'),
    ($$repeat('长', 256)$$, '42622: % is longer than 255 characters'),
    ($$'sales/p'$$,        '42704: project "sales" does not exist | %')
) AS cases (name, pattern);

SELECT refused(format('define_process(''p'', %s)', tasks), pattern)
FROM (VALUES
    ($$NULL$$,                                     '22004: argument "tasks" must not be null'),
    ($$'{}'$$,                                     '42P17: process "p" has no tasks | %'),
    ($$ARRAY[step('a'), NULL]$$,                   '22004: element 2 of "tasks" must not be null'),
    ($$ARRAY[step('a'), step('b'), step('a')]$$,   '42710: task "a" is defined more than once | %'),
    ($$ARRAY[step('fetch'), step('b', 'fecth')]$$, '42704: task "b" % unknown task "fecth" | %meant "fetch".'),
    ($$ARRAY[step('a', 'a')]$$,                    '42P17: % form a cycle | The cycle is "a" -> "a". | %'),
    ($$ARRAY[step('a', 'c'), step('b', 'a'), step('c', 'b'), step('d', 'c')]$$,
                                                   '42P17: % | The cycle is "a" -> "b" -> "c" -> "a". | %'),
    ($$ARRAY(SELECT step(i::text, ((i + 1) % 50)::text) FROM generate_series(0, 49) AS i)$$,
                                                   '42P17: % -> (40 more) -> "0". | %'),
    ($$array_fill('{}'::jsonb, '{100001}')$$,      '54000: process "p" has more than 100000 tasks | %')
) AS cases (tasks, pattern);

SELECT refused(format('define_process(''p'', ARRAY[%s]::jsonb[])', task), pattern)
FROM (VALUES
    ($$'1'$$,                                      '22023: element 1 of "tasks" is not a task with a name | %'),
    ($$'["name"]'$$,                               '22023: element 1 of "tasks" is not a task with a name | %'),
    ($$shell('true')$$,                            '22023: element 1 of "tasks" is not a task with a name | %'),
    ($$step(NULL)$$,                               '22023: element 1 of "tasks" is not a task with a name | %'),
    ($$step('')$$,                                 '42602: task name must not be empty'),
    ($$step('a', NULL)$$,                          '22004: option "after" of task "a" must not contain nulls'),
    ($$'{"name": "a"}'$$,                          '22004: option "action" of task "a" must not be null'),
    ($$task('a', '"ls"')$$,                        '22023: action of task "a" must be an object with a "type" | %'),
    ($$task('a', '[]')$$,                          '22023: action of task "a" must be an object with a "type" | %'),
    ($$task('a', '{"type": "shel"}')$$,            '22023: % action type of task "a": "shel" | %meant "shell".%'),
    ($$task('a', shell(NULL))$$,                   '22004: option "script" of the shell action of task "a" must %'),
    ($$task('a', sql())$$,                         '22004: option "query" of the sql action of task "a" must %'),
    ($$task('a', sql('x') || '{"psot": []}')$$,    '22023: % unknown option "psot" | Perhaps you meant "post".'),
    ($$task('a', sql('x', pre => '{{a},{b}}'))$$,  '22023: option "pre" % must be an array of strings'),
    ($$task('a', shell(repeat('x', 1048577)))$$,   '54000: option "script" % is longer than 1 MB'),
    ($$task('a', sql('x', post => array_fill(repeat('x', 1024), '{1025}')))$$, '54000: option "post" % than 1 MB'),
    ($$step('a', VARIADIC array_fill('b'::text, '{100001}'))$$, '54000: option "after" % more than 100000 elements'),
    ($$task('a', sql('x'), retry_backoff => 'NaN')$$,      '22023: option "retry_backoff" % finite number, at least 1'),
    ($$task('a', sql('x'), retry_backoff => 'Infinity')$$, '22023: option "retry_backoff" % finite number, at least 1'),
    ($$task('a', sql('x', datasource => 'dw'))$$,          '42704: data source "dw" does not exist | %')
) AS cases (task, pattern);

SELECT refused(format('define_process(''p'', ARRAY[step(''a'') || %L])', option), pattern)
FROM (VALUES
    ('{"retrys": 1}',                 '22023: task "a" has unknown option "retrys" | Perhaps you meant "retries".'),
    ('{"zzzzzz": 1}',                 '22023: % | Valid options are "name", "action", %'),
    ('{"retries": null}',             '22004: option "retries" of task "a" must not be null | % the default, 0.'),
    ('{"retries": -1}',               '22023: % must be an integer from 0 to 1000000'),
    ('{"retries": 1000001}',          '22023: % must be an integer from 0 to 1000000'),
    ('{"retries": 1.5}',              '22023: % must be an integer from 0 to 1000000'),
    ('{"retries": 1e400}',            '22023: % must be an integer from 0 to 1000000'),
    ('{"retries": "1"}',              '22023: % must be an integer from 0 to 1000000'),
    ('{"retry_backoff": 0.5}',        '22023: % must be a finite number, at least 1'),
    ('{"retry_backoff": 1.7976931348623157e308}', '22023: % must be a finite number, at least 1'),
    ('{"retry_interval": -1}',        '22023: % must be an interval from 0 to 100 years'),
    ('{"retry_interval": true}',      '22023: % must be an interval from 0 to 100 years'),
    ('{"timeout": "100 years 1 s"}',  '22023: % must be an interval from 0 to 100 years'),
    ('{"timeout": "soon"}',           '22007: invalid input syntax for type interval: "soon"'),
    ('{"timeout": 0}',                '22023: % must be longer than zero%'),
    ('{"timeout": 1e-9}',             '22023: % must be longer than zero%'),
    ('{"priority": "hihg"}',          '22023: % | Perhaps you meant "high". Valid words are "highest", %'),
    ('{"on_lost": 1}',                '22023: % must be a string'),
    ('{"after": "b"}',                '22023: % must be an array of strings'),
    ('{"after": {"b": "c"}}',         '22023: % must be an array of strings'),
    ('{"expand": "no"}',              '22023: % must be true or false'),
    ('{"params": []}',                '22023: % must be an object'),
    ('{"environment": "e"}',          '42704: environment "e" of task "a" does not exist | %')
) AS cases (option, pattern);

SELECT refused(format('define_process(''p'', ARRAY[step(''a'')], %s)', option), pattern)
FROM (VALUES
    ($$time_zone => 'Asia/Shangai'$$, '22023: time zone "Asia/Shangai" is not recognized | %meant "Asia/Shanghai".'),
    ($$time_zone => 'UTC+8'$$,        '22023: time zone "UTC+8" is not recognized | %pg_timezone_names%'),
    ($$time_zone => 'Foo8'$$,         '22023: time zone "Foo8" is not recognized | %'),
    ($$time_zone => ''$$,             '22023: time zone "" is not recognized | %'),
    ($$time_zone => 'Asia'$$,         '22023: time zone "Asia" is not recognized | %'),
    ($$time_zone => repeat('x', 1000000)$$, '22023: time zone "x%x..." is not recognized | %'),
    ($$overlap => 'queue'$$,          '22023: % | Valid words are "parallel", "wait", "discard", "replace".'),
    ($$overlap => NULL$$,             '22004: option "overlap" of process "p" must not be null | %'),
    ($$tenant => 't'$$,               '42704: tenant "t" does not exist | %'),
    ($$run_as => 0::oid$$,            '42704: invalid role OID: 0')
) AS cases (option, pattern);

SELECT refused($$_define_process('p', ARRAY[step('a')], NULL, '1')$$,
    '22023: options of process "p" must be an object');
SELECT is_empty('SELECT FROM t_ds_process_definition', 'none of them was stored');

SELECT define_process('nightly',
    ARRAY[task('a', shell(repeat('x', 1048576)), retries => 1000000, timeout => '100 years')]);
SELECT is((SELECT count(*) FROM processes), 1::int8, 'a value at its limit is accepted');
SELECT refused($$drop_process('nigthly')$$, '42704: process "nigthly" does not exist | Perhaps you meant "nightly".');
SELECT refused($$drop_process(NULL)$$, '22004: argument "process" must not be null');

SELECT * FROM finish();
ROLLBACK;
