-- $1 process, $2 after, $3 limit.  Versions count from 1 and are never removed, so a page is a range.
SELECT json_build_object(
    'items', (SELECT coalesce(json_agg(v ORDER BY v.version DESC), '[]')
              FROM (SELECT version, is_current, owner, task_count, description, defined_by, define_time
                    FROM dsched.process_versions
                    WHERE process = page.process AND version BETWEEN page.oldest AND page.newest) AS v),
    'next', CASE WHEN page.oldest > 1 THEN page.oldest::text END)
FROM (SELECT process, newest, newest - $3::int + 1 AS oldest
      FROM dsched.processes, least(version, greatest(coalesce($2::int, version + 1), 1) - 1) AS newest
      WHERE process = $1::text) AS page
