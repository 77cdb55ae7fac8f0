// Loading and polling. A resource has one request under way at most, and never shows one path's data under another.

import { useEffect, useRef, useState } from "preact/hooks";
import { Store } from "../common/store";
import { type ApiError, get } from "./client";

const POLL_MS = 5000;
const RETRY_MS = 2000;
/** What has not changed for a while is asked for again after this share of that while. */
const QUIET_SHARE = 0.1;
/** A poll rests this many times as long as its answer took, so that no page keeps the database busy. */
const REST_FACTOR = 10;
const MAX_REST_MS = 60_000;

/** Neither is set while it loads. Both are while the data is the last that came before the connection was lost. */
export interface Resource<Data> {
    data?: Data;
    error?: ApiError;
}

/** Milliseconds from one answer to the next request; null to ask again only after an operation. */
type Interval<Data> = number | null | ((data: Data) => number | null);

/** How many of the resources on show are waiting for the connection to come back. */
export const outages = new Store(0);
const refreshes = new Store(0);

/** Loads again everything on show. */
export function refresh(): void {
    refreshes.value++;
}

/** Every request costs the database a connection, and a run may wait for days, so quick polling slows to the usual. */
export function slowed(delay: number, changedAt: number): number {
    return Math.max(delay, Math.min(POLL_MS, (performance.now() - changedAt) * QUIET_SHARE));
}

/** Returns the function that stops it. */
function poll<Data>(path: string, interval: (data: Data) => number | null, show: (resource: Resource<Data>) => void) {
    let controller = new AbortController();
    let timer: number | undefined;
    let data: Data | undefined;
    let changedAt = performance.now();
    let isOut = false;
    let isDue = false;

    function setOut(value: boolean) {
        if (value !== isOut) outages.value += value ? 1 : -1;
        isOut = value;
    }

    function cancel() {
        controller.abort();
        clearTimeout(timer);
        isDue = false;
    }

    async function load() {
        cancel();
        const { signal } = (controller = new AbortController());
        const askedAt = performance.now();
        const answer = await get<Data>(path, signal).then(
            (data): Resource<Data> => ({ data }),
            (error: ApiError) => ({ error, data: error.isTransient ? data : undefined }),
        );
        if (signal.aborted) return;

        if (JSON.stringify(answer.data) !== JSON.stringify(data)) changedAt = performance.now();
        data = answer.data;
        setOut(answer.error?.isTransient ?? false);
        show(answer);
        const delay = isOut ? RETRY_MS : data === undefined ? null : interval(data);
        if (delay === null) return;
        const rest = Math.min(MAX_REST_MS, REST_FACTOR * (performance.now() - askedAt));
        timer = setTimeout(() => (document.hidden ? (isDue = true) : load()), Math.max(rest, slowed(delay, changedAt)));
    }

    const wake = () => isDue && load();
    const unsubscribe = refreshes.subscribe(() => {
        changedAt = performance.now();
        load();
    });
    document.addEventListener("visibilitychange", wake);
    load();

    return () => {
        cancel();
        setOut(false);
        unsubscribe();
        document.removeEventListener("visibilitychange", wake);
    };
}

/** A null path loads nothing. */
export function useResource<Data>(path: string | null, every: Interval<Data> = POLL_MS): Resource<Data> {
    const [loaded, setLoaded] = useState<Resource<Data> & { path: string }>();
    const latest = useRef(every);
    latest.current = every;

    useEffect(() => {
        setLoaded(undefined);
        if (path === null) return;
        return poll<Data>(
            path,
            (data) => (typeof latest.current === "function" ? latest.current(data) : latest.current),
            (resource) => setLoaded({ ...resource, path }),
        );
    }, [path]);
    return loaded?.path === path ? loaded : {};
}
