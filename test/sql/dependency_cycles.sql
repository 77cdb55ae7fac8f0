-- A daily job on a weekly crawl, and the other pairs of cycles.  2023-07-03 is a Monday.
CREATE EXTENSION dsched;
SET client_min_messages = warning;
SET timezone = 'Asia/Shanghai';
SET datestyle = ISO;
SET search_path = public, dsched;

-- The schedules name their years, so that none fires during the test.
SELECT define_project('web');
SELECT define_process('web/crawler', ARRAY[task('crawl', sql('SELECT 1'))]);
SELECT FROM schedule_process('web/crawler', '0 0 10 ? * MON 2023,2099');
SELECT define_process('report', ARRAY[
    task('monday', depends_on('web/crawler', 'thisMonday')),
    task('week',   depends_on('web/crawler', 'thisWeek', require => 'scheduled')),
    task('latest', depends_on('web/crawler', 'lastScheduled')),
    task('write',  sql('SELECT 1'), after => '{monday,week,latest}')
]);

SELECT start_process('report', '2023-07-04 02:00') AS tuesday \gset
DO $$
BEGIN
    WHILE (SELECT count(*) FROM task_runs WHERE state = 'RUNNING') < 3 LOOP
        PERFORM pg_sleep(0.01);
    END LOOP;
END $$;
SELECT task, reason, detail FROM why_waiting(:tuesday) ORDER BY task;
SELECT t.task, e.start_time, e.end_time, e.result, e.reason
FROM tasks AS t, explain_dependency(t.action, '2023-07-04 02:00') AS e
WHERE t.task_type = 'DEPENDENT'
ORDER BY t.task;

SELECT start_process('web/crawler', '2023-07-03 10:00');
CALL wait_run(:tuesday, '1 min');
SELECT task, task_type, state FROM task_runs WHERE run_id = :tuesday ORDER BY task;

-- Without "scheduled", Tuesday would need a crawl of its own.
SELECT start_time::date, result FROM explain_dependency(depends_on('web/crawler', 'thisWeek'), '2023-07-04 02:00');

-- Weekly and monthly on daily
SELECT define_process('daily', ARRAY[task('load', sql('SELECT 1'))]);
SELECT FROM schedule_process('daily', '0 0 2 * * ? 2023,2099');
SELECT count(mark_success('daily', day))
FROM generate_series(timestamptz '2023-06-01 02:00', '2023-07-01 02:00', '1 day') AS day;
SELECT check_dependency(depends_on('daily', 'lastMonth'), '2023-07-01') AS monthly,
       check_dependency(depends_on('daily', 'lastWeek'), '2023-07-03') AS weekly;
SELECT start_time::date, run_id, result FROM explain_dependency(depends_on('daily', 'lastWeek'), '2023-07-03');
SELECT define_process('weekly', ARRAY[task('days', depends_on('daily', 'lastWeek'))]);
SELECT start_process('weekly', '2023-07-03 06:00') AS week \gset
SELECT start_process('daily', '2023-07-02 02:00');
CALL wait_run(:week, '1 min');

-- Daily on hourly
SELECT define_process('hourly', ARRAY[task('collect', sql('SELECT 1'))]);
SELECT FROM schedule_process('hourly', '0 5 * * * ? 2023,2099');
SELECT count(mark_success('hourly', hour))
FROM generate_series(timestamptz '2023-07-03 00:05', '2023-07-03 22:05', '1 hour') AS hour;
SELECT result, count(*), min(start_time), max(end_time)
FROM explain_dependency(depends_on('hourly', 'yesterday'), '2023-07-04') GROUP BY result ORDER BY result;
SELECT check_dependency(depends_on('hourly', 'yesterday', require => 'any'), '2023-07-04');
SELECT define_process('rollup', ARRAY[task('hours', depends_on('hourly', 'yesterday'))]);
SELECT start_process('rollup', '2023-07-04 01:00') AS rollup \gset
SELECT start_process('hourly', '2023-07-03 23:05');
CALL wait_run(:rollup, '1 min');
