-- $1 process, $2 task, $3 version.
SELECT json_build_object('task', task, 'task_type', task_type, 'after', after, 'enabled', enabled,
                         'description', description, 'definition', definition)
FROM dsched.task_versions
WHERE process = $1::text AND task = $2::text
    AND ($3::int IS NULL OR since_version <= $3::int)
    AND (until_version IS NULL OR until_version > $3::int)
    AND ($3::int IS NULL
         OR $3::int <= (SELECT version FROM dsched.processes WHERE process = $1::text))
