// Keeps up with a run: its row, its tasks' current attempts, and what holds them up.

import { useEffect, useMemo, useRef } from "preact/hooks";
import { processPath, withQuery } from "../../api/client";
import { type Resource, refresh, useResource } from "../../api/resource";
import type { Attempt, Graph, Hold, Page, RunDetail, Task } from "../../api/types";
import { links } from "../../navigation/links";

const LIVE_MS = 1000;
/** Someone else may retry a run that has ended. */
const ENDED_MS = 10_000;
const HOLDS_MS = 2000;
/** A long list is asked for less often. */
const MS_PER_ITEM = 4;

/** The most that the API gives at once. */
export const MAX_ATTEMPTS = 5000;

export function isLive({ state, command_pending }: RunDetail): boolean {
    return command_pending || !["SUCCESS", "FAILURE", "STOPPED"].includes(state);
}

/** Such an attempt is RUNNING while it does nothing but wait. */
export function onlyWaits({ task_type }: Attempt): boolean {
    return task_type === "DEPENDENT" || task_type === "WAIT_UNTIL";
}

/** A link to a task's current attempt names none, so that it follows a retry. */
export function attemptLink({ run_id, task, attempt, is_latest }: Attempt): string {
    return links.run(run_id, { task, attempt: is_latest ? undefined : attempt });
}

export function useRun(runId: number): Resource<RunDetail> {
    const run = useResource<RunDetail>(`runs/${runId}`, (run) => (isLive(run) ? LIVE_MS : ENDED_MS));

    // What was read before the run ended is not final, and what polls slowly must learn that it has revived.
    const phase = run.data && `${isLive(run.data)} ${run.data.end_time}`;
    const seen = useRef(phase);
    useEffect(() => {
        if (seen.current && phase) refresh();
        seen.current = phase;
    }, [phase]);
    return run;
}

/** A list that changes as the run goes on. */
export function useRunList<Item>(run: RunDetail, path: string | null): Resource<Page<Item>> {
    return useResource<Page<Item>>(
        path,
        ({ items }) => (isLive(run) ? LIVE_MS : ENDED_MS) + items.length * MS_PER_ITEM,
    );
}

export function useAttempts(run: RunDetail, query: { latest?: true; after?: string | null; limit?: number }) {
    return useRunList<Attempt>(run, withQuery(`runs/${run.run_id}/attempts`, { limit: MAX_ATTEMPTS, ...query }));
}

export interface Progress {
    graph: Resource<Graph>;
    attempts: Resource<Page<Attempt>>;
    tasks: Map<string, Task>;
    /** By task. */
    current: Map<string, Attempt>;
    holds: Hold[];
    /** By task, each in the order that leads to the root cause. */
    holdsOf: Map<string | null, Hold[]>;
    isLeftOut: (task: string) => boolean;
    /** Everything has answered once. */
    isKnown: boolean;
}

/** A task's attempts, in order. Only the current one changes, so they are read again only when there is another. */
export function useTaskAttempts(run: RunDetail, progress: Progress, task: string): Resource<Attempt[]> {
    const current = progress.current.get(task);
    const limit = Math.min(current?.attempt ?? Infinity, MAX_ATTEMPTS);
    const isUnfollowed = !current && progress.attempts.data?.next;
    const { data, error } = useResource<Page<Attempt>>(
        withQuery(`runs/${run.run_id}/attempts`, { task, limit }),
        isUnfollowed ? ENDED_MS : null,
    );
    // They outlast the loading, or a new attempt would close the log of an earlier one.
    const known = useRef<Attempt[]>(undefined);
    const items = (known.current = data?.items ?? known.current);

    if (!current) return { data: items, error };
    const earlier = items?.filter(({ attempt }) => attempt < current.attempt) ?? [];
    return { data: items && [...earlier.map((item) => ({ ...item, is_latest: false })), current], error };
}

/** Leaves out a pending command, which the header shows, and a sub-process whose children are simply at work. */
function realHolds(all: Hold[], current: Map<string, Attempt>): Hold[] {
    const holds = all.filter(({ reason }) => reason !== "command pending");
    const held = new Set(holds.filter(({ reason }) => !reason.endsWith("child run")).map(({ task }) => task));
    // They are read less often than the attempts, so some may be over.
    return holds.filter(({ task }) => held.has(task) && (task === null || !current.get(task)?.end_time));
}

export function useProgress(run: RunDetail): Progress {
    const graph = useResource<Graph>(withQuery(processPath(run.process, "/graph"), { version: run.version }), null);
    const attempts = useAttempts(run, { latest: true });
    const waiting = useResource<Page<Hold>>(isLive(run) ? `runs/${run.run_id}/waiting` : null, HOLDS_MS);

    const tasks = useMemo(() => new Map(graph.data?.tasks.map((item) => [item.task, item])), [graph.data]);
    const current = useMemo(() => new Map(attempts.data?.items.map((item) => [item.task, item])), [attempts.data]);
    const included = run.tasks && new Set(run.tasks);

    const holds = realHolds(waiting.data?.items ?? [], current);
    const holdsOf: Progress["holdsOf"] = new Map(holds.map(({ task }) => [task, []]));
    for (const hold of holds) holdsOf.get(hold.task)!.push(hold);

    return {
        graph,
        attempts,
        tasks,
        current,
        holds,
        holdsOf,
        isLeftOut: (task) => included !== null && !included.has(task),
        isKnown: [graph, attempts, ...(isLive(run) ? [waiting] : [])].every(({ data, error }) => data ?? error),
    };
}
