-- A page of runs.  One more is fetched, to tell whether there is another page.
WITH found AS (
    SELECT *
    FROM dsched.list_runs($1::text, $2::text[], $3::text, $4::bigint, $5::bigint, $6::timestamptz, $7::timestamptz,
                          $8::bigint, $9::int + 1) WITH ORDINALITY
)
SELECT json_build_object(
    'items', coalesce(json_agg(item ORDER BY ordinality) FILTER (WHERE ordinality <= $9), '[]'),
    'next', CASE WHEN count(*) > $9 THEN min(found.run_id) FILTER (WHERE ordinality = $9)::text END)
FROM found,
     LATERAL (SELECT run_id, process, version, state, trigger, schedule_time, submit_time, start_time, end_time,
                     extract(epoch FROM duration) AS duration_seconds, params, backfill_id, parent_run_id, started_by,
                     error, time_zone, dry_run,
                     (SELECT level FROM dsched.processes WHERE process = found.process)) AS item
