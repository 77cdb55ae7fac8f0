-- What holds up a run, in the order of the walk.  If there is too much, root causes are the last to be left out.
SELECT json_build_object('items', coalesce(json_agg(item ORDER BY ordinality), '[]'), 'next', NULL)
FROM (SELECT * FROM dsched.why_waiting($1::bigint) WITH ORDINALITY
      ORDER BY is_root_cause DESC, ordinality
      LIMIT 1000) AS found,
     LATERAL (SELECT task, reason, detail, is_root_cause, cause_process, cause_run_id, cause_task,
                     cause_schedule_time) AS item
