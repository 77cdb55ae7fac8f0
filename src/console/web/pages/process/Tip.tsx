// The facts of one schedule time, or of one task at that time, beside the mark that stands for it.

import type { Cell, Column } from "../../api/types";
import { Facts } from "../../components/Layout";
import { StateBadge } from "../../components/State";
import { formatDuration, formatScheduleTime, formatWith, secondsSince } from "../../text/format";
import { type State, stateNames, terms } from "../../text/terms";
import { t } from "./texts";

/** The most that process.css allows it. */
const WIDTH = 240;

/** Without a task, it is the run. */
export interface Subject {
    column: Column;
    task?: string;
    cell?: Cell;
}

export function stateOf({ column, task, cell }: Subject): State {
    if (!column.run) return column.gap === "skipped" ? "SKIPPED" : "MISSING";
    return task === undefined ? column.run.state : (cell?.state ?? "NONE");
}

/** A run that has ended will not start the task: it stopped short, left the task out, or had no such task. */
function nameOf(subject: Subject): string {
    const state = stateOf(subject);
    return state === "NONE" && subject.column.run?.duration_seconds != null ? t.notRun : stateNames[state];
}

/** So far, if the run has not ended. */
export function runSeconds({ run }: Column): number | null {
    if (!run?.start_time) return run?.duration_seconds ?? null;
    return run.duration_seconds ?? secondsSince(run.start_time);
}

function secondsOf({ column, task, cell }: Subject): number | null {
    return task === undefined ? runSeconds(column) : (cell?.duration_seconds ?? null);
}

/** What a screen reader says in place of the tip. */
export function describe(subject: Subject, time: string): string {
    const { task, cell } = subject;
    const seconds = secondsOf(subject);
    const attempt = cell && cell.attempt > 1 && `${terms.attempt} ${cell.attempt}`;
    return [task, time, nameOf(subject), seconds !== null && formatDuration(seconds), attempt]
        .filter(Boolean)
        .join(", ");
}

export function Tip({ subject, zone, anchor }: { subject: Subject; zone: string; anchor: Element }) {
    const { column, task, cell } = subject;
    const seconds = secondsOf(subject);
    const runId = (cell ?? column.run)?.run_id;
    const { left, right, top, bottom } = anchor.getBoundingClientRect();
    const [isLeft, isAbove] = [right + WIDTH > document.body.clientWidth, top > innerHeight * 0.7];
    const position = {
        transform: `translate(${isLeft ? Math.max(left, WIDTH) : right}px, ${isAbove ? top : bottom}px)`,
        translate: `${isLeft ? "-100%" : 0} ${isAbove ? "-100%" : 0}`,
    };
    return (
        <div class="process-tip" role="tooltip" style={position}>
            {task !== undefined && column.run && <bdi class="strong">{task}</bdi>}
            <span>
                {formatScheduleTime(column.schedule_time, zone)}{" "}
                <span class="muted">{formatWith(column.schedule_time, { weekday: "short", timeZone: zone })}</span>
            </span>
            <StateBadge state={stateOf(subject)} label={nameOf(subject)} />
            {column.run ? (
                <Facts
                    facts={[
                        [terms.duration, seconds !== null && formatDuration(seconds)],
                        [terms.attempt, cell && cell.attempt > 1 && cell.attempt],
                        [terms.run, column.run_count > 1 ? t.oneOfRuns(runId!, column.run_count) : `#${runId}`],
                    ]}
                />
            ) : (
                <span class="muted">{t.gapHint}</span>
            )}
        </div>
    );
}
