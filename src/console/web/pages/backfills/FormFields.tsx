// The fields of a new backfill that need nothing of the process but its zone.

import type { Day } from "../../api/types";
import { Button } from "../../components/Button";
import { Checkbox, SelectField, TextField } from "../../components/Field";
import { addDays, firstOfMonth } from "../../text/days";
import { dayOf } from "../../text/format";
import { EARLIEST_DAY, type Form, LATEST_DAY, changeForm } from "./form";
import { t } from "./texts";

function bind<Name extends keyof Form>(form: Form, name: Name) {
    return { name, value: form[name], onChange: (value: Form[Name]) => changeForm({ [name]: value }) };
}

function presets(today: Day): [label: string, first: Day, last: Day][] {
    const yesterday = addDays(today, -1);
    const endOfLastMonth = addDays(firstOfMonth(today), -1);
    return [
        [t.yesterday, yesterday, yesterday],
        [t.lastDays(7), addDays(today, -7), yesterday],
        [t.lastDays(30), addDays(today, -30), yesterday],
        [t.thisMonth, firstOfMonth(today), today],
        [t.lastMonth, firstOfMonth(endOfLastMonth), endOfLastMonth],
    ];
}

/** The zone is undefined until a process is chosen, and with it what "yesterday" means. */
export function DayFields({ form, zone }: { form: Form; zone?: string }) {
    const range = { type: "date", min: EARLIEST_DAY, max: LATEST_DAY } as const;
    return (
        <div class="backfill-group">
            <div class="backfill-pair">
                <TextField label={t.firstDay} {...range} {...bind(form, "first_day")} />
                <TextField label={t.lastDay} {...range} {...bind(form, "last_day")} />
            </div>
            <div class="row backfill-presets" role="group" aria-label={t.presets}>
                {presets(dayOf(Date.now(), zone)).map(([label, first_day, last_day]) => (
                    <Button disabled={!zone} onClick={() => changeForm({ first_day, last_day })}>
                        {label}
                    </Button>
                ))}
            </div>
            <p class="muted small">{t.daysHint(zone)}</p>
        </div>
    );
}

export function OptionFields({ form }: { form: Form }) {
    return (
        <>
            <div class="backfill-pair">
                <TextField label={t.parallelism} type="number" min={1} placeholder="1" {...bind(form, "parallelism")} />
                <SelectField
                    label={t.onFailure}
                    options={[
                        ["continue", t.continueOnFailure],
                        ["pause", t.pauseOnFailure],
                    ]}
                    {...bind(form, "on_failure")}
                />
            </div>
            <div class="backfill-group">
                <Checkbox label={t.newestFirst} {...bind(form, "newest_first")} />
                <Checkbox label={t.skipSucceeded} {...bind(form, "skip_succeeded")} />
                <Checkbox label={t.downstream} hint={t.downstreamHint} {...bind(form, "downstream")} />
            </div>
        </>
    );
}
