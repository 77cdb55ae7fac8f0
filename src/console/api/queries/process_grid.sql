-- $1 process, $2 before, $3 limit, $4 cells.
SELECT json_build_object(
    'time_zone', p.time_zone,
    'columns', coalesce(g.columns, '[]'),
    'earlier', CASE WHEN EXISTS (SELECT FROM dsched.grid(p.process, g.oldest, 1, cells => false)) THEN g.oldest END)
FROM dsched.processes AS p,
     LATERAL (SELECT min(schedule_time) AS oldest,
                     json_agg(json_build_object(
                         'schedule_time', schedule_time, 'gap', gap, 'run_count', run_count,
                         'run', CASE WHEN run_id IS NOT NULL THEN
                             json_build_object('run_id', run_id, 'state', state, 'schedule_time', schedule_time,
                                               'start_time', (SELECT start_time FROM dsched.runs
                                                              WHERE run_id = c.run_id),
                                               'duration_seconds', extract(epoch FROM duration)) END,
                         'cells', coalesce(tasks, '{}')) ORDER BY schedule_time) AS columns
              FROM dsched.grid(p.process, $2::timestamptz, $3::int, $4::boolean) AS c) AS g
WHERE p.process = $1::text
