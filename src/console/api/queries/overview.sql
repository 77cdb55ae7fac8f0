-- The first page.  It reads the runs that are active or ended in the last 24 hours, and no others.
WITH ended AS MATERIALIZED (
    SELECT run_id, state, end_time FROM dsched.runs WHERE end_time >= now() - interval '24 hours'
), active AS MATERIALIZED (
    SELECT run_id, start_time FROM dsched.active_runs
), late AS MATERIALIZED (
    SELECT process, schedule_time, time_zone, run_id, state, reason, extract(epoch FROM late_by) AS late_seconds
    FROM dsched.late_runs
), upcoming AS MATERIALIZED (
    SELECT process, cron, time_zone, next_fire_time FROM dsched.schedules WHERE enabled AND isfinite(next_fire_time)
), chosen (failed, running) AS MATERIALIZED (
    SELECT ARRAY(SELECT run_id FROM ended WHERE state = 'FAILURE' ORDER BY end_time DESC, run_id DESC LIMIT 10),
           ARRAY(SELECT run_id FROM active ORDER BY start_time, run_id LIMIT 10)
), shown AS MATERIALIZED (
    SELECT run_id, process, version, state, trigger, schedule_time, submit_time, start_time, end_time,
           extract(epoch FROM duration) AS duration_seconds, params, backfill_id, parent_run_id, started_by, error,
           time_zone, dry_run, (SELECT level FROM dsched.processes WHERE process = r.process)
    FROM dsched.runs AS r
    WHERE run_id = ANY ((SELECT failed || running FROM chosen)::bigint[])
), hours AS (
    SELECT start_time, coalesce(succeeded, 0) AS succeeded, coalesce(failed, 0) AS failed,
           coalesce(stopped, 0) AS stopped
    FROM (SELECT date_trunc('hour', now()) - make_interval(hours => generate_series(0, 23))) AS hours (start_time)
    LEFT JOIN (SELECT date_bin('1 hour', end_time, 'epoch') AS start_time,
                      count(*) FILTER (WHERE state = 'SUCCESS') AS succeeded,
                      count(*) FILTER (WHERE state = 'FAILURE') AS failed,
                      count(*) FILTER (WHERE state = 'STOPPED') AS stopped
               FROM ended
               GROUP BY 1) AS counts USING (start_time)
)
SELECT json_build_object(
    'now', now(),
    'failed', json_build_object(
        'items', ARRAY(SELECT shown FROM shown WHERE end_time IS NOT NULL ORDER BY end_time DESC, run_id DESC),
        'total', (SELECT count(*) FROM ended WHERE state = 'FAILURE')),
    'late', json_build_object(
        'items', ARRAY(SELECT late FROM late ORDER BY late_seconds DESC, process, run_id LIMIT 10),
        'total', (SELECT count(*) FROM late)),
    'running', json_build_object(
        'items', ARRAY(SELECT shown FROM shown WHERE end_time IS NULL ORDER BY start_time, run_id),
        'total', (SELECT count(*) FROM active)),
    'upcoming', json_build_object(
        'items', ARRAY(SELECT upcoming FROM upcoming ORDER BY next_fire_time, process LIMIT 10),
        'total', (SELECT count(*) FROM upcoming)),
    'succeeded_count', (SELECT count(*) FROM ended WHERE state = 'SUCCESS'),
    'hours', ARRAY(SELECT hours FROM hours ORDER BY start_time))
