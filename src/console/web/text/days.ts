// Arithmetic on days. A day is reckoned as its midnight in UTC, where no clock changes.

import type { Day, Instant } from "../api/types";
import { dayOf, formatWith } from "./format";

const DAY_MS = 86_400_000;

export function addDays(day: Day, count: number): Day {
    return new Date(Date.parse(day) + count * DAY_MS).toISOString().slice(0, 10);
}

export function daysBetween(first: Day, last: Day): number {
    return (Date.parse(last) - Date.parse(first)) / DAY_MS;
}

export function isDay(text: string): boolean {
    return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text)) && addDays(text, 0) === text;
}

export function firstOfMonth(day: Day): Day {
    return `${day.slice(0, 8)}01`;
}

export function formatDay(day: Day, options: Intl.DateTimeFormatOptions): string {
    return formatWith(Date.parse(day), { ...options, timeZone: "UTC" });
}

/** The weeks of the month that begins on `first`, from Monday, with null for the days of its neighbours. */
export function weeksOf(first: Day): (Day | null)[][] {
    const lead = (new Date(first).getUTCDay() + 6) % 7;
    const cell = (index: number) => {
        const day = addDays(first, index - lead);
        return firstOfMonth(day) === first ? day : null;
    };
    return Array.from({ length: 6 }, (_, week) =>
        Array.from({ length: 7 }, (_, weekday) => cell(7 * week + weekday)),
    ).filter((week) => week.some(Boolean));
}

/** Found by bisection, to the second, since a change of the clocks may skip midnight or repeat it. */
export function startOfDay(day: Day, zone: string): Instant {
    let before = Date.parse(day) - DAY_MS;
    let within = Date.parse(day) + DAY_MS;
    while (within - before > 1000) {
        const middle = before + Math.floor((within - before) / 2000) * 1000;
        if (dayOf(middle, zone).padStart(day.length, "0") < day) before = middle;
        else within = middle;
    }
    return new Date(within).toISOString().replace(".000", "");
}
