// How long something took, or has taken so far.

import { useEffect, useState } from "preact/hooks";
import type { Instant } from "../../api/types";
import { formatDuration, secondsSince } from "../../text/format";

/** Renders the caller again each second while it is ticking. */
export function useNow(isTicking: boolean): number {
    const [, setTicks] = useState(0);
    useEffect(() => {
        if (!isTicking) return;
        const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
        return () => clearInterval(timer);
    }, [isTicking]);
    return Date.now();
}

interface Timed {
    start_time: Instant | null;
    end_time: Instant | null;
    duration_seconds: number | null;
}

export function secondsOf({ start_time, end_time, duration_seconds }: Timed, now: number): number | null {
    if (start_time === null || end_time !== null) return duration_seconds;
    return secondsSince(start_time, now);
}

export function Elapsed({ of }: { of: Timed }) {
    const now = useNow(of.start_time !== null && of.end_time === null);
    return <span class="nowrap">{formatDuration(secondsOf(of, now))}</span>;
}
