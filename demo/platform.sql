-- A small data platform, for the console to show: its tables and processes.  history.sql runs them.
--
--   ingest/orders ────┬─► warehouse/daily ─┬─► reports/revenue
--   ingest/fx_rates ──┘         │          └─► reports/销售日报
--                      warehouse/region_mart
--
-- The shop that they read is made up, and the pauses stand for the network.  :dir is a directory that the server can
-- write, and :login is the role that operates all this.

SET TimeZone = 'UTC';

CREATE SCHEMA shop
    CREATE TABLE deliveries (day date PRIMARY KEY, orders int, repeated int DEFAULT 0)
    CREATE TABLE raw_orders (day date, order_id bigint, customer_id int, region text, currency text, amount numeric)
    CREATE TABLE fx_rates (day date, currency text, per_usd numeric)
    CREATE TABLE page_views (hour timestamptz PRIMARY KEY, views int)
    CREATE TABLE orders (day date, order_id bigint, customer_id int, region text, usd numeric)
    CREATE TABLE customers (day date, customer_id int, orders int)
    CREATE TABLE region_sales (day date, region text, orders int, usd numeric)
    CREATE INDEX ON raw_orders (day)
    CREATE INDEX ON orders (day);

SELECT dsched.define_project(name, description, jsonb_build_object('dir', :'dir', 'day', '$[yyyy-MM-dd]')),
       dsched.grant_project(name, :'login', 'operate'),
       dsched.define_environment(name || '/tools', $$
log() { printf '%(%F %T)T %-5s %s\n' -1 "$1" "$2"; }
pause() { sleep "$(($1 + RANDOM % $1))e-3"; }
$$)
FROM (VALUES ('ingest', 'Copies of the source systems'),
             ('warehouse', 'Facts, dimensions and marts'),
             ('reports', 'What the business reads'),
             ('ops', 'Upkeep')) AS project (name, description);

SELECT dsched.define_process('ingest/orders', ARRAY[
    dsched.task('delivered', dsched.wait_until(
        'SELECT EXISTS (SELECT FROM shop.deliveries WHERE day = ${day})', every => '5 s'),
        description => 'The shop announces each day in shop.deliveries'),
    dsched.task('load', dsched.sql($$
DELETE FROM shop.raw_orders WHERE day = ${day};
INSERT INTO shop.raw_orders
SELECT day, $[yyyyMMdd]::bigint * 10000 + n % orders, 1 + random() * 400, (ARRAY['americas', 'apac', 'emea'])[n % 3 + 1],
       (ARRAY['USD', 'CNY', 'EUR'])[n % 3 + 1], round(5 + 200 * random()::numeric, 2)
FROM shop.deliveries, generate_series(1, orders + repeated) AS n
WHERE day = ${day}$$), after => '{delivered}')
], description => 'The day''s orders, from the shop', warn_after => '3 s', deadline => '1 h');

SELECT dsched.define_process('ingest/fx_rates', ARRAY[
    dsched.task('load', dsched.sql($$
DELETE FROM shop.fx_rates WHERE day = ${day};
INSERT INTO shop.fx_rates
VALUES (${day}, 'USD', 1), (${day}, 'EUR', 0.9 + random() / 50), (${day}, 'CNY', 7.1 + random() / 10)$$))
], description => 'Closing exchange rates');

SELECT dsched.define_process('ingest/page_views', ARRAY[
    dsched.task('count', dsched.sql($$
INSERT INTO shop.page_views VALUES (${schedule_time}, 4000 + 2000 * random()) ON CONFLICT DO NOTHING$$)),
    dsched.task('expire', dsched.sql($$
DELETE FROM shop.page_views WHERE hour < ${schedule_time}::timestamptz - interval '90 days'$$), after => '{count}')
], description => 'Traffic by the hour', overlap => 'wait');

SELECT dsched.define_process('warehouse/region_mart', ARRAY[
    dsched.task('aggregate', dsched.sql($$
DELETE FROM shop.region_sales WHERE day = ${day} AND region = ${region};
INSERT INTO shop.region_sales
SELECT day, region, count(*), sum(usd) FROM shop.orders WHERE day = ${day} AND region = ${region} GROUP BY 1, 2$$))
], description => 'One region''s sales for one day', params => '{"region": "emea"}');

SELECT dsched.define_process('warehouse/daily', ARRAY[
    dsched.task('orders_ready', dsched.depends_on('ingest/orders')),
    dsched.task('rates_ready', dsched.depends_on('ingest/fx_rates')),

    dsched.task('fetch_catalog', dsched.shell($$
log INFO "requesting the catalog as of ${day}"
pause 60
if (( $[yyyyMMdd] % 8 == 3 )) && mkdir "${dir}/throttled-${day}" 2>/dev/null; then
    log ERROR 'the catalog service answered 429 Too Many Requests' >&2
    exit 75
fi
products=$((1200 + RANDOM % 40))
seq -f 'SKU-%05g' $products > "${dir}/catalog-${day}.csv"
log INFO "wrote $products products to catalog-${day}.csv"
echo "{\"products\": $products}" > "$DSCHED_OUTPUT"$$),
        retries => 2, retry_interval => '0.2 s', retry_backoff => 2, timeout => '10 min',
        description => 'The catalog service throttles now and then'),

    dsched.task('check_orders', dsched.sql($$
DO $check$
DECLARE
    repeated int := (SELECT count(*) - count(DISTINCT order_id) FROM shop.raw_orders WHERE day = ${day});
BEGIN
    IF repeated > 0 THEN
        RAISE 'the delivery of % repeats % orders', ${day}, repeated
            USING HINT = 'Correct shop.deliveries, rerun ingest/orders, then retry.';
    END IF;
    RAISE NOTICE 'no order is repeated';
END $check$;
SELECT count(*) AS order_count FROM shop.raw_orders WHERE day = ${day}$$, outputs => '{order_count}'),
        after => '{orders_ready}'),

    dsched.task('fact_orders', dsched.sql($$
DELETE FROM shop.orders WHERE day = ${day};
INSERT INTO shop.orders
SELECT day, order_id, customer_id, region, round(amount / per_usd, 2)
FROM shop.raw_orders JOIN shop.fx_rates USING (day, currency)
WHERE day = ${day}$$), after => '{check_orders,rates_ready}', priority => 'high'),

    dsched.task('dim_customers', dsched.sql($$
DELETE FROM shop.customers WHERE day = ${day};
INSERT INTO shop.customers SELECT day, customer_id, count(*) FROM shop.raw_orders WHERE day = ${day} GROUP BY 1, 2$$),
        after => '{check_orders}'),

    dsched.task('region_marts', dsched.sub_process('warehouse/region_mart', for_each => 'region', parallelism => 3),
        after => '{fact_orders}'),

    dsched.task('choose_refresh', dsched.switch(
        ARRAY[dsched.branch('extract(isodow FROM ${day}::date) = 7', '{full_refresh}')],
        otherwise => '{incremental_refresh}'),
        after => '{fact_orders,dim_customers,fetch_catalog}', description => 'Sundays rebuild the whole cube'),

    dsched.task('full_refresh', dsched.shell($$
for quarter in Q1 Q2 Q3 Q4; do
    pause 100
    log INFO "rebuilt partition $quarter for ${products} products"
done$$), after => '{choose_refresh}'),

    dsched.task('incremental_refresh', dsched.shell($$
log INFO "merging ${order_count} orders into the cube"
pause ${order_count}
log INFO "merged partition ${day}"$$), after => '{choose_refresh}'),

    dsched.task('totals', dsched.sql(
        'SELECT sum(usd) AS revenue_usd FROM shop.region_sales WHERE day = ${day}', outputs => '{revenue_usd}'),
        after => '{region_marts}'),

    dsched.task('export', dsched.shell($$
log INFO "exporting ${order_count} orders worth ${revenue_usd} USD to ${bucket}/${day}"
for part in 1 2 3; do
    pause 30
    if [[ $part == 3 && -e "${dir}/outage-${day}" ]]; then
        log WARN 'part 3 of 3: 503 Service Unavailable'
        log ERROR 'the object store is down; retry when it is back' >&2
        exit 1
    fi
    log INFO "part $part of 3 uploaded"
done
echo '${setValue(export_path=${bucket}/${day})}'$$), after => '{totals,full_refresh,incremental_refresh}'),

    dsched.task('announce', dsched.shell('log INFO "${day} is ready in ${export_path}"'), after => '{export}')
], description => 'Builds the day''s facts, dimensions and marts, and exports them', environment => 'warehouse/tools',
   params => '{"bucket": "lake/sales", "region": ["americas", "apac", "emea"]}', deadline => '2 h');

SELECT dsched.define_process('reports/revenue', ARRAY[
    dsched.task('warehouse_ready', dsched.depends_on('warehouse/daily')),
    dsched.task('month_to_date', dsched.sql($$
SELECT sum(usd) AS usd FROM shop.region_sales WHERE day BETWEEN date_trunc('month', ${day}::date) AND ${day}$$,
        outputs => '{usd}'), after => '{warehouse_ready}'),
    dsched.task('publish', dsched.shell('log INFO "the month to ${day} brought ${usd} USD"'), after => '{month_to_date}')
], description => 'Revenue for the month to date', environment => 'reports/tools');

SELECT dsched.define_process('reports/销售日报', ARRAY[
    dsched.task('等待汇总', dsched.depends_on('warehouse/daily', task => 'region_marts')),
    dsched.task('统计销量', dsched.sql(
        $$SELECT orders, usd FROM shop.region_sales WHERE day = ${day} AND region = 'apac'$$, outputs => '{orders,usd}'),
        after => '{等待汇总}'),
    dsched.task('发布日报', dsched.shell('log INFO "${day} 亚太区订单 ${orders} 笔，销售额 ${usd} 美元"'),
        after => '{统计销量}')
], description => '亚太区每日订单量与销售额', environment => 'reports/tools', time_zone => 'Asia/Shanghai');

SELECT dsched.define_process('ops/heartbeat', ARRAY[
    dsched.task('measure', dsched.sql(
        'SELECT pg_database_size(current_database()) AS bytes, count(*) AS sessions FROM pg_stat_activity',
        outputs => '{bytes,sessions}'))
], description => 'The size and load of this database', overlap => 'discard');

SELECT dsched.define_process('ops/reindex_search', ARRAY[
    dsched.task('reindex', dsched.shell($$
for ((batch = 1; batch <= ${batches}; batch++)); do
    log INFO "batch $batch of ${batches}: indexed $((450 + RANDOM % 100)) documents"
    ((batch % 25)) || log WARN 'merging segments, so writes are throttled'
    pause 700
done$$)),
    dsched.task('swap', dsched.shell('log INFO "searches now use the new index"'), after => '{reindex}')
], description => 'Rebuilds the search index, which takes hours', environment => 'ops/tools',
   params => '{"batches": 20000}');

SELECT dsched.schedule_process(process, cron)
FROM (VALUES ('ingest/fx_rates', '30 0 * * *'),
             ('ingest/orders', '0 1 * * *'),
             ('ingest/page_views', '@hourly'),
             ('warehouse/daily', '0 2 * * *'),
             ('reports/revenue', '0 4 * * *'),
             ('reports/销售日报', '0 12 * * *'),
             ('ops/heartbeat', '* * * * *')) AS schedule (process, cron);
