-- Backfills.  Users' transactions insert all of this, and afterwards only add commands, move pins and revive finished
-- runs; the coordinator changes the status and the unfinished runs.  So neither waits for the other.

CREATE SEQUENCE dsched.t_ds_backfill_id_seq;

CREATE TABLE dsched.t_ds_backfill (
    id                      bigint NOT NULL DEFAULT nextval('dsched.t_ds_backfill_id_seq'),
    process_definition_code bigint NOT NULL,
    submit_time             timestamptz NOT NULL DEFAULT clock_timestamp(),
    parallelism             int NOT NULL,
    newest_first            boolean NOT NULL,
    downstream              boolean NOT NULL,
    on_failure              text NOT NULL,
    status                  text NOT NULL DEFAULT 'running',
    executor_name           text NOT NULL,
    CONSTRAINT t_ds_backfill_pkey PRIMARY KEY (id),
    CONSTRAINT t_ds_backfill_process_fkey FOREIGN KEY (process_definition_code)
        REFERENCES dsched.t_ds_process_definition ON DELETE CASCADE,
    CONSTRAINT t_ds_backfill_on_failure CHECK (on_failure IN ('continue', 'pause')),
    CONSTRAINT t_ds_backfill_status CHECK (status IN ('running', 'paused', 'stopping', 'stopped'))
);

CREATE INDEX t_ds_backfill_by_process ON dsched.t_ds_backfill (process_definition_code);

COMMENT ON TABLE dsched.t_ds_backfill IS 'Backfills. Their runs have ids in the order in which they are let in.';
COMMENT ON COLUMN dsched.t_ds_backfill.status IS
    'What it was last told. "stopping" becomes "stopped" once every run has ended or has been told to.';

CREATE TABLE dsched.t_ds_backfill_process (
    backfill_id                bigint NOT NULL,
    process_definition_code    bigint NOT NULL,
    process_definition_version int NOT NULL,
    CONSTRAINT t_ds_backfill_process_pkey PRIMARY KEY (backfill_id, process_definition_code),
    CONSTRAINT t_ds_backfill_process_backfill_fkey FOREIGN KEY (backfill_id)
        REFERENCES dsched.t_ds_backfill ON DELETE CASCADE,
    CONSTRAINT t_ds_backfill_process_process_fkey FOREIGN KEY (process_definition_code)
        REFERENCES dsched.t_ds_process_definition ON DELETE CASCADE
);

COMMENT ON TABLE dsched.t_ds_backfill_process IS
    'The processes that a backfill has runs of, each with the version that those take when they are let in.';

CREATE TABLE dsched.t_ds_backfill_prerequisite (
    process_instance_id     bigint NOT NULL,
    process_definition_code bigint NOT NULL,
    first_time              timestamptz NOT NULL,
    last_time               timestamptz NOT NULL,
    CONSTRAINT t_ds_backfill_prerequisite_pkey PRIMARY KEY (process_instance_id, process_definition_code, first_time)
);

COMMENT ON TABLE dsched.t_ds_backfill_prerequisite IS
    'What a run of a downstream backfill reads: the runs of that backfill and this process that have a lower id and a '
    'schedule time from "first_time" to "last_time". It is let in once they have finished.';

CREATE TABLE dsched.t_ds_backfill_command (
    backfill_id  bigint NOT NULL,
    id           bigint NOT NULL DEFAULT nextval('dsched.t_ds_command_id_seq'),
    command_type smallint NOT NULL,
    CONSTRAINT t_ds_backfill_command_pkey PRIMARY KEY (backfill_id, id)
) WITH (vacuum_truncate = false);

COMMENT ON TABLE dsched.t_ds_backfill_command IS
    'Requests to resume (3), retry (4), pause (8) or stop (9) a backfill that the coordinator has not taken yet.';

CREATE INDEX t_ds_process_instance_backfill_outcome ON dsched.t_ds_process_instance (backfill_id, state)
    WHERE end_time IS NOT NULL AND backfill_id IS NOT NULL;

SELECT pg_extension_config_dump('dsched.t_ds_backfill_id_seq', '');
SELECT pg_extension_config_dump('dsched.t_ds_backfill', '');
SELECT pg_extension_config_dump('dsched.t_ds_backfill_process', '');
SELECT pg_extension_config_dump('dsched.t_ds_backfill_prerequisite', '');
SELECT pg_extension_config_dump('dsched.t_ds_backfill_command', '');

-- A pause that follows a stop changes nothing: a run may fail, and so ask for one, while the stop is on its way.
CREATE VIEW dsched._backfill_status AS
SELECT b.id, b.process_definition_code,
       CASE
           WHEN turn.command_type = 9 THEN 'stopping'
           WHEN turn.id IS NULL AND b.status <> 'running' THEN b.status
           WHEN EXISTS (SELECT FROM dsched.t_ds_backfill_command AS c
                        WHERE c.backfill_id = b.id AND c.id > coalesce(turn.id, 0)) THEN 'paused'
           ELSE 'running'
       END AS status
FROM dsched.t_ds_backfill AS b
LEFT JOIN LATERAL (SELECT c.id, c.command_type
                   FROM dsched.t_ds_backfill_command AS c
                   WHERE c.backfill_id = b.id AND c.command_type <> 8
                   ORDER BY c.id DESC
                   LIMIT 1) AS turn ON true;

COMMENT ON VIEW dsched._backfill_status IS 'Internal: each backfill''s status once its commands are taken.';

-- Nothing has to finish a backfill: its state follows from its runs, at the cost of a few index probes.  The first
-- looks at the end of the held runs, where no dead entries gather.
CREATE VIEW dsched._backfill_state AS
SELECT b.id, b.process_definition_code, b.status,
       CASE
           WHEN (SELECT true FROM dsched.t_ds_backfill_process AS p,
                     LATERAL (SELECT FROM dsched.t_ds_process_instance AS r
                              WHERE r.backfill_id = b.id AND r.process_definition_code = p.process_definition_code
                                    AND r.gate BETWEEN 1 AND 1 AND r.end_time IS NULL
                              ORDER BY r.gate DESC, r.id DESC LIMIT 1) AS held
                 WHERE p.backfill_id = b.id LIMIT 1)
             OR (SELECT true FROM dsched.t_ds_process_instance AS r
                 WHERE r.backfill_id = b.id AND r.end_time IS NULL
                 ORDER BY r.process_definition_code, r.gate LIMIT 1)
               THEN CASE b.status WHEN 'paused' THEN 'PAUSED' ELSE 'RUNNING' END
           ELSE coalesce((SELECT dsched._run_state_name(r.state) FROM dsched.t_ds_process_instance AS r
                          WHERE r.backfill_id = b.id AND r.end_time IS NOT NULL AND r.state < 7
                                AND b.status IN ('stopping', 'stopped')
                          ORDER BY r.state LIMIT 1),
                         (SELECT dsched._run_state_name(r.state) FROM dsched.t_ds_process_instance AS r
                          WHERE r.backfill_id = b.id AND r.end_time IS NOT NULL AND r.state < 7
                          ORDER BY r.state DESC LIMIT 1),
                         'SUCCESS')
       END AS state
FROM dsched._backfill_status AS b;

COMMENT ON VIEW dsched._backfill_state IS
    'Internal: each backfill''s state. With both failed and stopped runs, it is STOPPED only if it was told to stop.';

-- The joins are outer, so that the planner drops them from a query that asks for no count.
CREATE VIEW dsched._backfill_counts AS
SELECT b.id, ended.succeeded + ended.failed + ended.stopped + rest.running + rest.pending AS total,
       ended.succeeded, ended.failed, ended.stopped, rest.running, rest.pending,
       CASE WHEN rest.running + rest.pending = 0 THEN ended.end_time END AS end_time
FROM dsched.t_ds_backfill AS b
LEFT JOIN LATERAL (SELECT count(*) FILTER (WHERE r.state = 7) AS succeeded,
                          count(*) FILTER (WHERE r.state = 6) AS failed,
                          count(*) FILTER (WHERE r.state = 5) AS stopped, max(r.end_time) AS end_time
                   FROM dsched.t_ds_process_instance AS r
                   WHERE r.backfill_id = b.id AND r.end_time IS NOT NULL) AS ended ON true
LEFT JOIN LATERAL (SELECT count(*) FILTER (WHERE r.gate NOT IN (1, 5)) AS running,
                          count(*) FILTER (WHERE r.gate IN (1, 5)) AS pending
                   FROM dsched.t_ds_process_instance AS r
                   WHERE r.backfill_id = b.id AND r.end_time IS NULL) AS rest ON true;

COMMENT ON VIEW dsched._backfill_counts IS 'Internal: each backfill''s runs, counted.';

CREATE FUNCTION dsched._count_backfill(id bigint, OUT total bigint, OUT succeeded bigint, OUT failed bigint,
                                       OUT stopped bigint, OUT running bigint, OUT pending bigint,
                                       OUT end_time timestamptz)
LANGUAGE c STABLE STRICT
AS 'MODULE_PATHNAME', 'ds_sql_count_backfill';

COMMENT ON FUNCTION dsched._count_backfill IS 'Internal: a row of _backfill_counts, or nulls if you may not read it.';

-- OFFSET 0 has the runs counted once for a row, and not at all for a query that uses no count.
CREATE VIEW dsched.backfills WITH (security_barrier) AS
SELECT b.id AS backfill_id, p.process, s.state, (n).total, (n).succeeded, (n).failed, (n).stopped, (n).running,
       (n).pending, b.parallelism, b.newest_first, b.downstream, b.on_failure, b.submit_time, (n).end_time,
       b.executor_name AS started_by,
       ARRAY(SELECT q.process
             FROM dsched.t_ds_backfill_process AS m
             JOIN dsched._readable_processes AS q ON q.code = m.process_definition_code
             WHERE m.backfill_id = b.id
             ORDER BY 1) AS processes
FROM dsched._readable_processes AS p
JOIN dsched.t_ds_backfill AS b ON b.process_definition_code = p.code
JOIN dsched._backfill_state AS s ON s.id = b.id
CROSS JOIN LATERAL (SELECT dsched._count_backfill(b.id) AS n OFFSET 0) AS counted;

COMMENT ON VIEW dsched.backfills IS 'A row for each backfill of a process that you may read, with its runs counted.';

GRANT SELECT ON dsched.backfills TO PUBLIC;
