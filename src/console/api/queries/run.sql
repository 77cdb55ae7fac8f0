-- One run.
SELECT to_json(detail)
FROM (SELECT r.run_id, r.process, r.version, r.state, r.trigger, r.schedule_time, r.submit_time, r.start_time,
             r.end_time, extract(epoch FROM r.duration) AS duration_seconds, r.params, r.backfill_id, r.parent_run_id,
             r.started_by, r.error, r.time_zone, r.dry_run, p.level, p.version AS current_version, r.tasks,
             EXISTS (SELECT FROM dsched.pending_commands AS c WHERE c.run_id = $1::bigint) AS command_pending
      FROM dsched.runs AS r,
           LATERAL (SELECT level, version FROM dsched.processes WHERE process = r.process OFFSET 0) AS p
      WHERE r.run_id = $1::bigint) AS detail
