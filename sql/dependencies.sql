-- Dependencies between processes.

CREATE TABLE dsched.t_ds_process_reference (
    process_definition_code bigint NOT NULL,
    task_code               bigint NOT NULL,
    upstream_code           bigint NOT NULL,
    kind                    text NOT NULL,
    task_name               text NOT NULL,
    CONSTRAINT t_ds_process_reference_pkey PRIMARY KEY (process_definition_code, task_code, upstream_code),
    CONSTRAINT t_ds_process_reference_kind CHECK (kind IN ('depends_on', 'sub_process')),
    CONSTRAINT t_ds_process_reference_process_fkey FOREIGN KEY (process_definition_code)
        REFERENCES dsched.t_ds_process_definition ON DELETE CASCADE,
    CONSTRAINT t_ds_process_reference_upstream_fkey FOREIGN KEY (upstream_code)
        REFERENCES dsched.t_ds_process_definition
);

CREATE INDEX t_ds_process_reference_upstream ON dsched.t_ds_process_reference (upstream_code);

COMMENT ON TABLE dsched.t_ds_process_reference IS
    'The processes that each task of a current version names. A process may name itself.';

SELECT pg_extension_config_dump('dsched.t_ds_process_reference', '');

-- Finds the latest run of a period that has many.  It goes by day first, so that later history costs nothing.  The
-- time is an expression so that the planner cannot confuse this index with t_ds_process_instance_history.
CREATE INDEX t_ds_process_instance_places ON dsched.t_ds_process_instance
    (process_definition_code, ((schedule_time AT TIME ZONE 'UTC')::date), coalesce(restart_order, id),
     (schedule_time AT TIME ZONE 'UTC'))
    WHERE dry_run = 0 AND (start_time IS NOT NULL OR end_time IS NULL);

-- Finds the retries and reruns that have been asked for, however many starts are queued.
CREATE INDEX t_ds_command_restarts ON dsched.t_ds_command (process_instance_id) WHERE command_type IN (4, 7);

-- These three only build values.  A shift keeps an interval's three fields, since months and days vary in length.
CREATE FUNCTION dsched.depends_on(
    process    text,
    date_value text DEFAULT 'today',
    task       text DEFAULT NULL,
    require    text DEFAULT 'each',
    shift      interval DEFAULT NULL,
    on_failure text DEFAULT 'fail')
RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE
RETURN jsonb_build_object('type', 'depends_on', 'process', process, 'date_value', date_value, 'task', task,
                          'require', require, 'on_failure', on_failure)
    || CASE WHEN shift IS NULL THEN '{}' ELSE jsonb_build_object('shift', jsonb_build_object(
           'months', extract(year FROM shift) * 12 + extract(month FROM shift),
           'days', extract(day FROM shift),
           'microseconds', (extract(hour FROM shift) * 60 + extract(minute FROM shift)) * 60000000
                           + extract(microseconds FROM shift))) END;

COMMENT ON FUNCTION dsched.depends_on IS
    'An action that waits for the runs of a process, or for one task of them, in the periods of a date value.';

CREATE FUNCTION dsched.all_of(VARIADIC items jsonb[])
RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE
RETURN jsonb_build_object('type', 'all_of', 'items', items);

COMMENT ON FUNCTION dsched.all_of IS 'AND over dependencies. It fails as soon as one of them does.';

CREATE FUNCTION dsched.any_of(VARIADIC items jsonb[])
RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE
RETURN jsonb_build_object('type', 'any_of', 'items', items);

COMMENT ON FUNCTION dsched.any_of IS 'OR over dependencies. It succeeds as soon as one of them does.';

CREATE FUNCTION dsched.check_dependency(dependency jsonb, business_time timestamptz, time_zone text DEFAULT NULL)
RETURNS text
LANGUAGE c
AS 'MODULE_PATHNAME', 'ds_check_dependency';

COMMENT ON FUNCTION dsched.check_dependency IS
    'What a task with this dependency and schedule time would find now: SUCCESS, WAITING or FAILED.';

CREATE FUNCTION dsched.explain_dependency(dependency jsonb, business_time timestamptz, time_zone text DEFAULT NULL)
RETURNS TABLE (process text, task text, start_time timestamptz, end_time timestamptz, run_id bigint, result text,
               reason text)
LANGUAGE c
AS 'MODULE_PATHNAME', 'ds_explain_dependency';

COMMENT ON FUNCTION dsched.explain_dependency IS 'Each period of a dependency, with its deciding run and its result.';
