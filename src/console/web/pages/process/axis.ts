// The axes that the grid and the chart share: schedule times in two tiers, and round durations.

import type { Instant } from "../../api/types";
import { formatTime, formatWith } from "../../text/format";

const HOUR_MS = 3_600_000;

interface Scale {
    /** It suits times that are at least this far apart. */
    step: number;
    /** The pixels that a tick needs. */
    room: number;
    tick: (time: Instant, timeZone: string) => string;
    period: Intl.DateTimeFormatOptions;
    shortPeriod: Intl.DateTimeFormatOptions;
}

const DAYS = {
    period: { weekday: "short", month: "short", day: "numeric" },
    shortPeriod: { month: "numeric", day: "numeric" },
} as const;

const SCALES: Scale[] = [
    {
        step: 27 * 24 * HOUR_MS,
        room: 28,
        tick: (time, timeZone) => formatWith(time, { month: "short", timeZone }),
        period: { year: "numeric" },
        shortPeriod: { year: "numeric" },
    },
    {
        step: 20 * HOUR_MS,
        room: 18,
        tick: (time, zone) => formatTime(time, zone).slice(8, 10).replace(/^0/, ""),
        period: { year: "numeric", month: "long" },
        shortPeriod: { month: "short" },
    },
    { step: 60_000, room: 38, tick: (time, zone) => formatTime(time, zone).slice(11, 16), ...DAYS },
    { step: 0, room: 56, tick: (time, zone) => formatTime(time, zone).slice(11), ...DAYS },
];

const PERIOD_ROOM = 110;

export interface TimeAxis {
    /** For each column; empty where there is no room. */
    ticks: string[];
    /** The days, months or years that the columns fall in. */
    periods: { label: string; first: number; count: number }[];
}

export function median(values: number[]): number | null {
    const sorted = values.toSorted((a, b) => a - b);
    return sorted.length ? (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2 : null;
}

export function timeAxis(times: Instant[], timeZone: string, columnWidth: number): TimeAxis {
    const step = median(times.slice(1).map((time, index) => Date.parse(time) - Date.parse(times[index]!))) ?? HOUR_MS;
    const scale = SCALES.find((scale) => step >= scale.step)!;
    const stride = Math.ceil(scale.room / columnWidth);

    const periods: TimeAxis["periods"] = [];
    times.forEach((time, index) => {
        const label = formatWith(time, { ...scale.period, timeZone });
        if (periods.at(-1)?.label === label) periods.at(-1)!.count++;
        else periods.push({ label, first: index, count: 1 });
    });
    for (const period of periods)
        if (period.count * columnWidth < PERIOD_ROOM)
            period.label = formatWith(times[period.first]!, { ...scale.shortPeriod, timeZone });

    return {
        periods,
        ticks: times.map((time, index) => ((times.length - 1 - index) % stride ? "" : scale.tick(time, timeZone))),
    };
}

const ROUND_SECONDS = [
    0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200,
    10_800, 21_600, 43_200,
];
const DAY_SECONDS = 86_400;

/** From 0 to `longest` or just past it, in at most `steps` round steps. */
export function durationTicks(longest: number, steps: number): number[] {
    const step =
        ROUND_SECONDS.find((step) => step * steps >= longest) ?? Math.ceil(longest / steps / DAY_SECONDS) * DAY_SECONDS;
    return Array.from({ length: Math.max(1, Math.ceil(longest / step)) + 1 }, (_, index) => index * step);
}
