// Days drawn month by month. Together they are one stop for the Tab key, and the arrows move among them.

import { useId, useMemo, useState } from "preact/hooks";
import type { CalendarDay, Day } from "../../api/types";
import { StateGlyph, toneClass } from "../../components/State";
import { links } from "../../navigation/links";
import { addDays, daysBetween, firstOfMonth, formatDay, startOfDay, weeksOf } from "../../text/days";
import { formatNumber } from "../../text/format";
import { stateNames } from "../../text/terms";
import { Bar, leadingState, partsOf } from "./Progress";
import { t } from "./texts";
import "./calendar.css";

const A_MONDAY = "2024-01-01";

const STEPS = new Map([
    ["ArrowLeft", -1],
    ["ArrowRight", 1],
    ["ArrowUp", -7],
    ["ArrowDown", 7],
    ["PageUp", -28],
    ["PageDown", 28],
    ["Home", -Infinity],
    ["End", Infinity],
]);

/** The nearest day with runs that is at least `step` days away, or else the last one in that direction. */
function move(days: CalendarDay[], from: Day, step: number): CalendarDay | undefined {
    return step > 0
        ? (days.find(({ day }) => daysBetween(from, day) >= step) ?? days.at(-1))
        : (days.findLast(({ day }) => daysBetween(from, day) <= step) ?? days[0]);
}

function describe(counts: CalendarDay): string {
    const parts = partsOf(counts)
        .filter(({ count }) => count > 0)
        .map(({ state, count }) =>
            counts.total === 1 ? stateNames[state] : `${stateNames[state]} ${formatNumber(count)}`,
        );
    return t.dayLabel(formatDay(counts.day, { dateStyle: "long" }), parts);
}

interface Source {
    backfillId: number;
    process: string;
    zone: string;
}

function DayLink({
    counts,
    isTabStop,
    backfillId,
    process,
    zone,
}: Source & { counts: CalendarDay; isTabStop: boolean }) {
    const { day, run_id, succeeded, total } = counts;
    const href = useMemo(
        () =>
            run_id !== null
                ? links.run(run_id)
                : links.runs({
                      backfill_id: backfillId,
                      process,
                      since: startOfDay(day, zone),
                      until: startOfDay(addDays(day, 1), zone),
                  }),
        [run_id, backfillId, process, day, zone],
    );
    const state = leadingState(counts);
    const label = describe(counts);
    return (
        <a
            class={`calendar-day ${toneClass(state)}`}
            href={href}
            tabindex={isTabStop ? 0 : -1}
            title={label}
            aria-label={label}
            data-day={day}
            data-state={state}
        >
            {Number(day.slice(8))}
            <StateGlyph state={state} size={13} decorative />
            <span class="calendar-note">{run_id !== null ? `#${run_id}` : `${succeeded}/${total}`}</span>
            {total > 1 && <Bar counts={counts} />}
        </a>
    );
}

export function Months({ days, ...source }: Source & { days: CalendarDay[] }) {
    const hintId = useId();
    const [focused, setFocused] = useState<Day>();
    const byDay = new Map(days.map((counts) => [counts.day, counts]));
    const months = [...new Set(days.map(({ day }) => firstOfMonth(day)))];
    const weekdays = Array.from({ length: 7 }, (_, index) => addDays(A_MONDAY, index));
    const tabStop = focused && byDay.has(focused) ? focused : days[0]?.day;

    function press(event: KeyboardEvent & { currentTarget: HTMLElement }) {
        const step = STEPS.get(event.key);
        if (!step || !tabStop || event.altKey || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        event.currentTarget.querySelector<HTMLElement>(`[data-day="${move(days, tabStop, step)?.day}"]`)?.focus();
    }

    function cell(day: Day) {
        const counts = byDay.get(day);
        if (!counts) return <span class="calendar-day muted">{Number(day.slice(8))}</span>;
        return <DayLink counts={counts} isTabStop={day === tabStop} {...source} />;
    }

    return (
        <div
            class="calendar"
            role="group"
            aria-label={t.calendar}
            aria-describedby={hintId}
            onKeyDown={press}
            onFocusIn={(event) => setFocused((event.target as HTMLElement).dataset.day)}
        >
            <span id={hintId} hidden>
                {t.calendarKeys}
            </span>
            {months.map((first) => (
                <div key={first} class="calendar-month">
                    <table role="grid">
                        <caption>{formatDay(first, { year: "numeric", month: "long" })}</caption>
                        <thead>
                            <tr>
                                {weekdays.map((day) => (
                                    <th scope="col" abbr={formatDay(day, { weekday: "long" })}>
                                        {formatDay(day, { weekday: "short" })}
                                    </th>
                                ))}
                            </tr>
                        </thead>
                        <tbody>
                            {weeksOf(first).map((week) => (
                                <tr>
                                    {week.map((day) => (
                                        <td>{day && cell(day)}</td>
                                    ))}
                                </tr>
                            ))}
                        </tbody>
                    </table>
                </div>
            ))}
        </div>
    );
}
