// The URL of every view. shell/routes.tsx reads what these write.

import type { Day, RunState, Trigger } from "../api/types";
import { type Query, withQuery } from "../common/query";

/** As the `state` filter of a list of runs takes them. */
export const UNDER_WAY = "SERIAL_WAIT,RUNNING,PAUSING,PAUSED,STOPPING";
export const UNFINISHED = `SUBMITTED,${UNDER_WAY}` as const;

type RunFilters = {
    process?: string;
    /** One state, or several with commas between. */
    state?: RunState | `${RunState},${string}`;
    trigger?: Trigger;
    backfill_id?: number;
    parent_run_id?: number;
    since?: string;
    until?: string;
};

export const links = {
    overview: () => "#/",
    processes: (query?: { search?: string; project?: string }) => withQuery("#/processes", query),
    process: (name: string, query?: { tab?: string; task?: string | null; version?: number } & Query) =>
        withQuery(`#/processes/${encodeURIComponent(name)}`, query),
    runs: (filters?: RunFilters) => withQuery("#/runs", filters),
    run: (runId: number, query?: { tab?: string; task?: string | null; attempt?: number } & Query) =>
        withQuery(`#/runs/${runId}`, query),
    backfills: (query?: { process?: string }) => withQuery("#/backfills", query),
    newBackfill: (query?: { process?: string; first_day?: Day; last_day?: Day } & Query) =>
        withQuery("#/backfills/new", query),
    backfill: (backfillId: number, query?: Query) => withQuery(`#/backfills/${backfillId}`, query),
};
