// The calendar of one of a backfill's processes: all of it, or a year at a time if it is long.

import { useRef } from "preact/hooks";
import { withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Calendar } from "../../api/types";
import { Empty, Loaded } from "../../components/Feedback";
import { Card } from "../../components/Layout";
import { here, navigate, useQuery } from "../../navigation/location";
import { daysBetween, isDay } from "../../text/days";
import { terms } from "../../text/terms";
import { Months } from "./Months";
import { t } from "./texts";

const DAYS_IN_ANSWER = 366;

/** None if one answer holds all the days. */
function yearsOf({ first_day, last_day }: Calendar): string[] {
    if (!first_day || !last_day || daysBetween(first_day, last_day) < DAYS_IN_ANSWER) return [];
    const [first, last] = [parseInt(first_day), parseInt(last_day)];
    return Array.from({ length: last - first + 1 }, (_, index) => String(first + index).padStart(4, "0"));
}

function Choice(props: {
    name: string;
    label: string;
    value?: string;
    options: string[];
    onChange: (value: string) => void;
}) {
    const { name, label, value, options, onChange } = props;
    if (options.length < 2) return null;
    return (
        <label class="calendar-choice">
            <span class="field-label">{label}</span>
            <select name={name} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
                {options.map((option) => (
                    <option key={option} value={option}>
                        {option}
                    </option>
                ))}
            </select>
        </label>
    );
}

export function CalendarCard({ backfillId, pollMs }: { backfillId: number; pollMs: number }) {
    const query = useQuery();
    const process = query.get("process");
    const newYear = `${query.get("year")}-01-01`;
    const from = isDay(newYear) ? newYear : null;
    const calendar = useResource<Calendar>(withQuery(`backfills/${backfillId}/calendar`, { process, from }), pollMs);

    // The choices outlast the loading of what was chosen, or they would lose the focus.
    const latest = useRef<Calendar>(undefined);
    const known = (latest.current = calendar.data ?? latest.current);
    const years = known ? yearsOf(known) : [];
    const year = from?.slice(0, 4) ?? years[0];

    const choices = known && (
        <>
            <span class="muted small">{t.daysIn(known.time_zone)}</span>
            <Choice
                name="process"
                label={terms.process}
                value={process ?? known.process}
                options={known.processes}
                onChange={(process) => navigate(here({ process, year: null }), { replace: true })}
            />
            <Choice
                name="year"
                label={t.year}
                value={year}
                options={years}
                onChange={(year) => navigate(here({ year }), { replace: true })}
            />
        </>
    );
    return (
        <Card title={t.calendar} actions={choices}>
            <Loaded resource={calendar}>
                {({ days, process, time_zone }) => {
                    const shown = years.length ? days.filter(({ day }) => day.startsWith(`${year}-`)) : days;
                    if (shown.length === 0) return <Empty>{t.noDays}</Empty>;
                    return <Months days={shown} backfillId={backfillId} process={process} zone={time_zone} />;
                }}
            </Loaded>
        </Card>
    );
}
