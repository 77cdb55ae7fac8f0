-- A page of a run's attempts, by task and then attempt.  The cursor is ATTEMPT:TASK.
WITH found AS (
    SELECT *, row_number() OVER (ORDER BY task COLLATE "C", attempt) AS place
    FROM dsched.task_runs
    WHERE run_id = $1::bigint AND ($2::text IS NULL OR task = $2) AND (is_latest OR NOT $3::boolean)
          AND ($4::text IS NULL
               OR (task COLLATE "C", attempt) > (substr($4, strpos($4, ':') + 1), split_part($4, ':', 1)::int))
    ORDER BY task COLLATE "C", attempt
    LIMIT $5::int + 1
)
SELECT json_build_object(
    'items', coalesce(json_agg(item ORDER BY place) FILTER (WHERE place <= $5), '[]'),
    'next', CASE WHEN count(*) > $5 THEN min(found.attempt || ':' || found.task) FILTER (WHERE place = $5) END)
FROM found,
     LATERAL (SELECT run_id, task, task_type, attempt, is_latest, state, submit_time, start_time, end_time,
                     extract(epoch FROM duration) AS duration_seconds, worker, exit_code, row_count, app_id, outputs,
                     error) AS item
HAVING EXISTS (SELECT FROM dsched.runs WHERE run_id = $1)
