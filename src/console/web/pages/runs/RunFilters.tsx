// The filters of the runs list. They live in the URL, under the API's names.

import { Button, LinkButton } from "../../components/Button";
import { SearchField, SelectField } from "../../components/Field";
import { ProcessPicker } from "../../components/ProcessPicker";
import { UNDER_WAY, UNFINISHED, links } from "../../navigation/links";
import { here, navigate, useQuery } from "../../navigation/location";
import { formatTime } from "../../text/format";
import { stateNames, terms, triggerNames } from "../../text/terms";
import { t } from "./texts";

export const FILTERS = ["process", "state", "trigger", "backfill_id", "parent_run_id", "since", "until"];

const STATES = ["FAILURE", "SUCCESS", "RUNNING", "SUBMITTED", "SERIAL_WAIT", "PAUSED", "STOPPED"] as const;

/** The URL holds an instant, so that a link means the same in every zone; the field shows the browser's clock. */
function toField(instant: string): string {
    if (Number.isNaN(Date.parse(instant))) return "";
    // A year that is half typed needs its zeros, or the field would empty itself.
    return formatTime(instant).replace(" ", "T").slice(0, -3).padStart("YYYY-MM-DDTHH:MM".length, "0");
}

function fromField(text: string): string | null {
    return new Date(text).toJSON();
}

export function RunFilters() {
    const query = useQuery();
    const value = (name: string) => query.get(name) ?? "";
    const set = (name: string, value: string | null) =>
        navigate(here({ [name]: value, after: null }), { replace: true });
    const bind = (name: string) => ({ name, value: value(name), onChange: (value: string) => set(name, value) });
    const bindTime = (name: string) => ({
        name,
        max: "9999-12-31T23:59",
        value: toField(value(name)),
        onChange: (text: string) => set(name, fromField(text)),
    });

    const states = new Map<string, string>([
        ["", t.any],
        [UNFINISHED, t.unfinished],
        [UNDER_WAY, t.underWay],
        ...STATES.map((state) => [state, stateNames[state]] as const),
    ]);
    if (!states.has(value("state"))) states.set(value("state"), value("state"));
    const origins = [
        ["backfill_id", terms.backfill],
        ["parent_run_id", triggerNames.parent],
    ] as const;

    return (
        <div class="filters">
            <ProcessPicker value={value("process")} onChange={(process) => set("process", process)} />
            <SelectField label={terms.state} options={[...states]} {...bind("state")} />
            <SelectField
                label={terms.trigger}
                options={[["", t.any], ...Object.entries(triggerNames)]}
                {...bind("trigger")}
            />
            <SearchField label={t.since} type="datetime-local" {...bindTime("since")} />
            <SearchField label={t.until} type="datetime-local" {...bindTime("until")} />
            {origins
                .filter(([name]) => value(name))
                .map(([name, label]) => (
                    <Button key={name} icon="close" onClick={() => set(name, null)}>
                        {label} #{value(name)}
                    </Button>
                ))}
            {FILTERS.some(value) && (
                <LinkButton kind="quiet" href={links.runs()}>
                    {t.clear}
                </LinkButton>
            )}
        </div>
    );
}
