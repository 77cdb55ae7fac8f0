// Loading and polling. A resource has one request under way at most, and never shows one path's data under another.

import { useEffect, useRef, useState } from "preact/hooks";
import { Store } from "../common/store";
import { type ApiError, get } from "./client";

const POLL_MS = 5000;
const RETRY_MS = 2000;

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

/** Returns the function that stops it. */
function poll<Data>(path: string, interval: (data: Data) => number | null, show: (resource: Resource<Data>) => void) {
    let controller = new AbortController();
    let timer: number | undefined;
    let data: Data | undefined;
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
        const answer = await get<Data>(path, signal).then(
            (data): Resource<Data> => ({ data }),
            (error: ApiError) => ({ error, data: error.isTransient ? data : undefined }),
        );
        if (signal.aborted) return;

        data = answer.data;
        setOut(answer.error?.isTransient ?? false);
        show(answer);
        const delay = isOut ? RETRY_MS : data === undefined ? null : interval(data);
        if (delay !== null) timer = setTimeout(() => (document.hidden ? (isDue = true) : load()), delay);
    }

    const wake = () => isDue && load();
    const unsubscribe = refreshes.subscribe(load);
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
