-- Gives the processes of platform.sql a month of runs, with its share of trouble, and leaves today's unfinished.

-- The latest day on which every daily schedule has fired.
SELECT (now() - interval '4 h')::date AS today \gset
CREATE FUNCTION pg_temp.ago(days int, today date DEFAULT :'today') RETURNS date RETURN today - days;

-- Today's orders have not come, and two deliveries repeat some.
INSERT INTO shop.deliveries
SELECT day, 120 + 3 * (30 - age) + 40 * random() + CASE WHEN extract(isodow FROM day) > 5 THEN 90 ELSE 0 END,
       CASE WHEN age IN (17, 25) THEN 14 ELSE 0 END
FROM generate_series(1, 30) AS age, pg_temp.ago(age) AS day;

-- The object store is down for three days' exports.
SELECT format('COPY (SELECT) TO %L', :'dir' || '/outage-' || pg_temp.ago(age)) FROM unnest('{2,9,12}'::int[]) AS age \gexec

SELECT dsched.backfill('ingest/fx_rates', pg_temp.ago(30), :'today', parallelism => 4);
SELECT dsched.backfill('ingest/orders', pg_temp.ago(30), pg_temp.ago(1), parallelism => 4);
SELECT dsched.backfill('ingest/page_views', pg_temp.ago(1), current_date);

-- Two days are left out.  The later ones run a second version.
SELECT dsched.backfill_days('warehouse/daily', array_agg(pg_temp.ago(age)), parallelism => 16)
FROM generate_series(15, 30) AS age
WHERE age NOT IN (20, 21);

SELECT dsched.define_task('warehouse/daily', dsched.task('score_customers', dsched.shell($$
for epoch in 1 2 3 4; do
    pause 50
    log INFO "epoch $epoch of 4: loss 0.$((600 / epoch + RANDOM % 30))"
done$$), after => '{dim_customers}', priority => 'low', description => 'Who is likely to order again'));

SELECT dsched.backfill('warehouse/daily', pg_temp.ago(14), pg_temp.ago(1), parallelism => 16);
SELECT format('CALL dsched.wait_backfill(%s)', backfill_id) FROM dsched.backfills \gexec

-- The store is back, so a retry cures those three.  One gets it here.
\setenv dir :dir
\! rm "$dir"/outage-*
SELECT run_id AS retried, dsched.retry_run(run_id)
FROM dsched.runs
WHERE process = 'warehouse/daily' AND schedule_time::date = pg_temp.ago(12) \gset
CALL dsched.wait_run(:retried);

SELECT dsched.backfill(process, pg_temp.ago(7), pg_temp.ago(1), parallelism => 7)
FROM unnest('{reports/revenue,reports/销售日报}'::text[]) AS process;
SELECT format('CALL dsched.wait_backfill(%s)', backfill_id) FROM dsched.backfills WHERE state = 'RUNNING' \gexec

SELECT dsched.define_task('warehouse/daily', dsched.task('announce',
    dsched.shell('log INFO "${day} is ready in ${export_path}, with ${order_count} orders"'),
    after => '{export,score_customers}'));

-- The report waits for the warehouse, which waits for the orders, which wait for the shop.
SELECT dsched.start_process(process, date :'today' + fire_time)
FROM (VALUES ('ingest/orders', time '01:00'), ('warehouse/daily', '02:00'), ('reports/revenue', '04:00'))
     AS due (process, fire_time);

SELECT dsched.start_process('ops/heartbeat', date_trunc('minute', now()));
SELECT dsched.start_process('ops/reindex_search');
