// Times, durations and numbers as the reader writes them. A time is in the browser's zone unless one is given.

import type { Day, Instant } from "../api/types";
import { defineTexts, locale } from "./language";

const units = defineTexts(
    { ms: "ms", s: "s", m: "m", h: "h", d: "d" },
    { ms: "毫秒", s: "秒", m: "分", h: "小时", d: "天" },
);

// Making a formatter costs a hundred times what using it does.
const formatters = new Map<string, Intl.DateTimeFormat>();

/** PostgreSQL knows zones that browsers do not, such as "posixrules". Their times are shown in UTC. */
function formatter(tag: string, options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat {
    const key = JSON.stringify([tag, options]);
    let found = formatters.get(key);
    if (!found) {
        try {
            found = new Intl.DateTimeFormat(tag, { hourCycle: "h23", ...options });
        } catch {
            found = new Intl.DateTimeFormat(tag, { hourCycle: "h23", ...options, timeZone: "UTC" });
        }
        formatters.set(key, found);
    }
    return found;
}

function format(tag: string, time: Instant | number, options: Intl.DateTimeFormatOptions): string {
    const date = new Date(time);
    return Number.isNaN(date.getTime()) ? String(time) : formatter(tag, options).format(date);
}

export function formatWith(time: Instant | number, options: Intl.DateTimeFormatOptions): string {
    return format(locale(), time, options);
}

/** 2025-03-09 02:30:00 in either language: it aligns in a column, and can be pasted into SQL. Sweden writes it so. */
export function formatTime(time: Instant | number, timeZone?: string): string {
    return format("sv-SE", time, { dateStyle: "short", timeStyle: "medium", timeZone });
}

export function dayOf(time: Instant | number, timeZone?: string): Day {
    return format("sv-SE", time, { dateStyle: "short", timeZone });
}

/** Such as "GMT+8". */
function zoneName(time: Instant, timeZone: string): string {
    const date = new Date(time);
    if (Number.isNaN(date.getTime())) return timeZone;
    const parts = formatter("en", { timeZone, timeZoneName: "short" }).formatToParts(date);
    return parts.find((part) => part.type === "timeZoneName")?.value ?? timeZone;
}

/** Clocks go back by an hour, or in one zone by half of one, and then show the same time again. */
function isShownTwice(time: Instant, timeZone: string): boolean {
    const shown = formatTime(time, timeZone);
    return [-60, -30, 30, 60].some((minutes) => formatTime(Date.parse(time) + minutes * 60_000, timeZone) === shown);
}

/** Without the seconds, if there are none, and with the zone if only that tells it from another time. */
export function formatScheduleTime(time: Instant, timeZone: string): string {
    const text = formatTime(time, timeZone).replace(/(\d\d:\d\d):00$/, "$1");
    return isShownTwice(time, timeZone) ? `${text} ${zoneName(time, timeZone)}` : text;
}

/** The zone to name after a schedule time; null if the browser's clock reads the same, or if it is named already. */
export function foreignZone(time: Instant, timeZone: string): string | null {
    if (formatTime(time, timeZone) === formatTime(time) || isShownTwice(time, timeZone)) return null;
    return zoneName(time, timeZone);
}

export function formatRelative(time: Instant, now = Date.now()): string {
    const seconds = (Date.parse(time) - now) / 1000;
    if (Number.isNaN(seconds)) return time;
    const steps = [
        ["year", 31_557_600],
        ["month", 2_629_800],
        ["day", 86_400],
        ["hour", 3600],
        ["minute", 60],
    ] as const;
    const [unit, size] = steps.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
    const count = Math.round(seconds / size);
    return new Intl.RelativeTimeFormat(locale(), { numeric: count ? "always" : "auto" }).format(count, unit);
}

/** With the microseconds, which a Date drops. */
export function millisecondsOf(time: Instant): number {
    return Date.parse(time) + Number(`0.${/\.\d{3}(\d+)/.exec(time)?.[1] ?? 0}`);
}

/** The second that is under way counts, as it does on a clock that ticks. */
export function secondsSince(time: Instant, now = Date.now()): number {
    return Math.max(1, Math.ceil((now - Date.parse(time)) / 1000));
}

export function formatDuration(seconds: number | null): string {
    if (seconds === null) return "–";
    if (seconds < 0.0005) return `<1${units.ms}`;
    if (seconds < 0.9995) return `${Math.round(seconds * 1000)}${units.ms}`;
    if (seconds < 9.95) return `${seconds.toFixed(1)}${units.s}`;

    const whole = Math.round(seconds);
    const pair = (count: number, base: number, large: string, small: string) =>
        `${Math.floor(count / base)}${large}${count % base ? ` ${count % base}${small}` : ""}`;
    if (whole < 60) return `${whole}${units.s}`;
    if (whole < 3600) return pair(whole, 60, units.m, units.s);
    if (whole < 86_400) return pair(Math.floor(whole / 60), 60, units.h, units.m);
    return pair(Math.floor(whole / 3600), 24, units.d, units.h);
}

export function formatNumber(value: number): string {
    return value.toLocaleString(locale());
}
