// The form for a new backfill. It lives in the URL, under the API's names.

import type { Day } from "../../api/types";
import { here, navigate } from "../../navigation/location";
import { isDay } from "../../text/days";
import { t } from "./texts";

/** A date field reports the years 2, 20 and 202 while 2025 is typed, and a plan from then on would be huge. */
export const EARLIEST_DAY = "1900-01-01";
export const LATEST_DAY = "9999-12-31";

export interface Form {
    process: string;
    first_day: Day;
    last_day: Day;
    /** As typed; empty for the default. */
    parallelism: string;
    on_failure: "continue" | "pause";
    newest_first: boolean;
    skip_succeeded: boolean;
    downstream: boolean;
}

export function readForm(query: URLSearchParams): Form {
    const text = (name: keyof Form) => query.get(name) ?? "";
    return {
        process: text("process"),
        first_day: text("first_day"),
        last_day: text("last_day"),
        parallelism: text("parallelism"),
        on_failure: text("on_failure") === "pause" ? "pause" : "continue",
        newest_first: text("newest_first") === "true",
        skip_succeeded: text("skip_succeeded") === "true",
        downstream: text("downstream") === "true",
    };
}

export function changeForm(changes: Partial<Form>): void {
    const entries = Object.entries(changes).map(([name, value]) => [name, value || null]);
    navigate(here(Object.fromEntries(entries)), { replace: true });
}

/** What keeps the form from being sent for a plan, if anything. The server judges the rest. */
export function findGap({ process, first_day, last_day, parallelism }: Form): string | null {
    if (!process) return t.chooseProcess;
    if (!isDay(first_day) || !isDay(last_day)) return t.chooseDays;
    if (first_day < EARLIEST_DAY || last_day < EARLIEST_DAY) return t.tooEarly(EARLIEST_DAY);
    if (first_day > last_day) return t.daysReversed;
    if (!/^(0*[1-9]\d*)?$/.test(parallelism)) return t.badParallelism;
    return null;
}

/** Leaves out the defaults, so that the SQL is short. */
export function argumentsOf(form: Form): object {
    const { process, first_day, last_day, parallelism, on_failure, newest_first, skip_succeeded, downstream } = form;
    return {
        process,
        first_day,
        last_day,
        ...(Number(parallelism) > 1 && { parallelism: Number(parallelism) }),
        ...(newest_first && { newest_first }),
        ...(skip_succeeded && { skip_succeeded }),
        ...(downstream && { downstream }),
        ...(on_failure === "pause" && { on_failure }),
    };
}
