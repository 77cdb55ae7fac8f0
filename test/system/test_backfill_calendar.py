"""backfill_calendar counts a backfill's runs by day."""

from datetime import date

from harness import sql, task


def test_the_days_stay_when_the_process_moves_to_another_zone(db):
    db.define("p", task("a", sql("SELECT 1")), time_zone="Asia/Shanghai")
    backfill_id = db.value("SELECT dsched.backfill('p', '2025-01-01', '2025-01-02')")
    db.define("p", task("a", sql("SELECT 1")), time_zone="America/Denver")
    days = db.rows("SELECT day, total FROM dsched.backfill_calendar(%s)", backfill_id)
    assert days == [(date(2025, 1, 1), 1), (date(2025, 1, 2), 1)]
