// The stretch of a process's schedule times that is on show. It ends where the URL's `before` says, or with the latest.

import { useEffect, useRef, useState } from "preact/hooks";
import { get, processPath, withQuery } from "../../api/client";
import { type Resource, useResource } from "../../api/resource";
import type { Grid, Instant, ProcessDetail } from "../../api/types";
import { useQuery } from "../../navigation/location";

/** The API's limits, and the SQLSTATE with which it refuses more cells. */
const MAX_COLUMNS = 200;
const MAX_CELLS = 100_000;
const LIMIT_EXCEEDED = "54000";

/** A process of many tasks gets fewer columns, and is polled less often, so that an open page stays cheap. */
const USUAL_CELLS = 15_000;
const FEW_COLUMNS = 7;
const POLL_MS = 3000;
const POLL_MS_PER_CELL = 0.4;

export interface History extends Resource<Grid> {
    before: Instant | null;
    limit: number;
    /** The data is that of the stretch before, while another loads. */
    isStale: boolean;
}

/** Loads nothing while `wanted` is null. */
export function useHistory(process: ProcessDetail, wanted: number | null): History {
    const asked = useQuery().get("before");
    const before = asked && !Number.isNaN(Date.parse(asked)) ? asked : null;
    const [ceiling, setCeiling] = useState(MAX_COLUMNS / 2);
    const tasks = process.task_count;
    const limit = Math.max(
        1,
        Math.floor(Math.min(wanted ?? 1, ceiling, Math.max(FEW_COLUMNS, USUAL_CELLS / tasks), MAX_CELLS / tasks)),
    );
    const { data, error } = useResource<Grid>(
        wanted === null ? null : withQuery(processPath(process.process, "/grid"), { before, limit }),
        ({ columns }) => columns.reduce((ms, { cells }) => ms + POLL_MS_PER_CELL * Object.keys(cells).length, POLL_MS),
    );

    // Earlier versions may have had many more tasks.
    const isTooLarge = error?.failure?.sqlstate === LIMIT_EXCEEDED && limit > 1;
    useEffect(() => void (isTooLarge && setCeiling(limit / 2)), [isTooLarge, limit]);

    const last = useRef<Grid>(undefined);
    if (data || (error && !isTooLarge)) last.current = data;
    return { data: last.current, error: isTooLarge ? undefined : error, before, limit, isStale: !data };
}

/**
 * The `before` of the `count` columns that follow `from`; null if they reach the latest. The API reads only backwards,
 * and a guess from the schedule could step over runs, so this bisects for an answer that spans both ends.
 */
export async function findLater(
    process: string,
    from: Instant,
    count: number,
    signal: AbortSignal,
): Promise<Instant | null> {
    const start = Date.parse(from);
    let [low, high] = [start, Infinity];
    for (let probe = high; ; probe = Math.floor((low + high) / 2)) {
        const before = probe === Infinity ? null : new Date(probe).toISOString();
        const path = withQuery(processPath(process, "/grid"), { before, limit: MAX_COLUMNS, cells: false });
        const { columns } = await get<Grid>(path, signal);
        const later = columns.map((column) => column.schedule_time).filter((time) => Date.parse(time) >= start);

        if (later.length === MAX_COLUMNS) high = Date.parse(later.at(-1)!) + 1;
        else if (later.length > count || before === null) return later[count] ?? null;
        else low = probe;
        if (high - low <= 1) return new Date(high).toISOString();
    }
}
