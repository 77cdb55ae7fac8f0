// Moves through a process's history: earlier, later, to a day, and back to the latest.

import { useEffect, useState } from "preact/hooks";
import type { ApiError } from "../../api/client";
import type { Day, Instant, ProcessDetail } from "../../api/types";
import { Button } from "../../components/Button";
import { ErrorNotice } from "../../components/Feedback";
import { here, navigate } from "../../navigation/location";
import { addDays, startOfDay } from "../../text/days";
import { dayOf } from "../../text/format";
import { findLater, type History } from "./history";
import { t } from "./texts";

/** While a year is typed, the field goes through 0002, 0020 and 0202. */
const FIRST_DAY = "1000-01-01";
const LAST_DAY = "9998-12-31";

export function HistoryPager({ process, history }: { process: ProcessDetail; history: History }) {
    const { before, limit, data } = history;
    const end = before ? Date.parse(before) - 1 : data?.columns.at(-1)?.schedule_time;
    const day = end === undefined ? "" : dayOf(end, process.time_zone);
    const [draft, setDraft] = useState<Day | null>(null);
    const [isSeeking, setSeeking] = useState(false);
    const [error, setError] = useState<ApiError>();
    const go = (time: Instant | null, replace = false) => navigate(here({ before: time }), { replace });

    useEffect(() => setError(undefined), [before]);
    useEffect(() => {
        if (!isSeeking || before === null) return;
        const controller = new AbortController();
        const { signal } = controller;
        findLater(process.process, before, limit, signal)
            .then(
                (time) => signal.aborted || go(time),
                (error) => signal.aborted || setError(error),
            )
            .finally(() => setSeeking(false));
        return () => controller.abort();
    }, [isSeeking, before]);

    function jump(value: Day) {
        setDraft(value);
        if (value >= FIRST_DAY && value <= LAST_DAY)
            go(startOfDay(addDays(value, 1), process.time_zone), before !== null);
    }

    return (
        <nav class="row push" aria-label={t.history}>
            {error && <ErrorNotice error={error} />}
            <label class="row">
                <span class="muted">{t.upTo}</span>
                <input
                    type="date"
                    min={FIRST_DAY}
                    max={LAST_DAY}
                    value={draft ?? day}
                    onBlur={() => setDraft(null)}
                    onInput={(event) => jump(event.currentTarget.value)}
                />
            </label>
            <Button icon="left" label={t.earlier} disabled={!data?.earlier} onClick={() => go(data!.earlier)} />
            <Button icon="right" label={t.later} disabled={!before} onClick={() => setSeeking(true)} />
            <Button disabled={!before} onClick={() => go(null)}>
                {t.latest}
            </Button>
        </nav>
    );
}
