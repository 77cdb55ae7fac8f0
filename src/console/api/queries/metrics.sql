-- Prometheus's text format.  Every metric is a gauge, and a sample has one label at most.
WITH counts AS MATERIALIZED (
    SELECT kind, state, count, oldest_time FROM dsched.state_counts
), late AS MATERIALIZED (
    SELECT reason FROM dsched.late_runs
), workers AS MATERIALIZED (
    SELECT name, state, running, slots FROM dsched.workers
), metrics (name, label, help) AS (
    VALUES ('runs', 'state', 'Runs that are unfinished, or ended in the last 24 hours.'),
           ('attempts', 'state', 'Attempts that are unfinished, or ended in the last 24 hours.'),
           ('queue_age_seconds', 'queue', 'How long the oldest command or attempt has waited to be taken.'),
           ('schedule_lateness_seconds', NULL, 'How long ago the oldest fire time without a run was due.'),
           ('late_runs', 'reason', 'Runs that are overdue, and schedules that are behind.'),
           ('worker_up', 'worker', 'Whether the worker can be reached.'),
           ('worker_slots', 'worker', 'Attempts that the worker can run at once.'),
           ('worker_running', 'worker', 'Attempts that are running on the worker.'),
           ('health_ok', 'check', 'Whether the check passes.')
), samples (name, label_value, value) AS (
    SELECT kind || 's', state, count FROM counts
    UNION ALL
    SELECT 'queue_age_seconds', 'commands', greatest(extract(epoch FROM now() - min(submit_time)), 0)
    FROM dsched.pending_commands
    UNION ALL
    SELECT 'queue_age_seconds', 'attempts', greatest(extract(epoch FROM now() - min(oldest_time)), 0)
    FROM counts
    WHERE kind = 'attempt' AND state IN ('SUBMITTED', 'DISPATCHED')
    UNION ALL
    SELECT 'schedule_lateness_seconds', NULL, extract(epoch FROM now() - least(min(next_fire_time), now()))
    FROM dsched.schedules
    WHERE enabled
    UNION ALL
    SELECT 'late_runs', reason, count(late.reason)
    FROM unnest('{deadline,warn_after,overrun,not_fired}'::text[]) AS reasons (reason)
    LEFT JOIN late USING (reason)
    GROUP BY reason
    UNION ALL
    SELECT sample.name, workers.name, sample.value
    FROM workers,
         LATERAL (VALUES ('worker_up', (state <> 'DOWN')::int), ('worker_slots', coalesce(slots, 0)),
                         ('worker_running', running)) AS sample (name, value)
    UNION ALL
    SELECT 'health_ok', name, ok::int FROM dsched.health() WHERE ok IS NOT NULL
), lines AS (
    SELECT name, help,
           string_agg('dsched_' || name || coalesce('{' || label || '="' || escaped || '"}', '') || ' '
                      || trim_scale(value) || E'\n', '' ORDER BY label_value) AS text
    FROM metrics
    LEFT JOIN samples USING (name),
    replace(replace(replace(label_value, E'\\', E'\\\\'), '"', E'\\"'), E'\n', E'\\n') AS escaped
    GROUP BY name, help
)
SELECT string_agg(format(E'# HELP dsched_%1$s %2$s\n# TYPE dsched_%1$s gauge\n%3$s', name, help, text), '' ORDER BY name)
FROM lines
