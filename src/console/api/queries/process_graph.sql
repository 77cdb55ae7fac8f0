-- $1 process, $2 version.
SELECT json_build_object(
    'version', v.version,
    'tasks', (SELECT json_agg(t ORDER BY t.task)
              FROM (SELECT task, task_type, after, enabled, description
                    FROM dsched.task_versions
                    WHERE process = v.process AND since_version <= v.version
                        AND (until_version IS NULL OR until_version > v.version)) AS t))
FROM (SELECT process, coalesce($2::int, version) AS version
      FROM dsched.processes
      WHERE process = $1::text AND ($2::int IS NULL OR $2::int <= version)) AS v
