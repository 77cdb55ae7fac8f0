// The facts of one schedule time, or of one task at that time, beside the mark that stands for it.

import type { Cell, Column } from "../../api/types";
import { Facts } from "../../components/Layout";
import { StateBadge } from "../../components/State";
import { formatDuration, formatScheduleTime, formatWith } from "../../text/format";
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

/** What a screen reader says in place of the tip. */
export function describe(subject: Subject, time: string): string {
    const { column, task, cell } = subject;
    const seconds = (task === undefined ? column.run : cell)?.duration_seconds;
    const attempt = cell && cell.attempt > 1 && `${terms.attempt} ${cell.attempt}`;
    return [task, time, stateNames[stateOf(subject)], seconds != null && formatDuration(seconds), attempt]
        .filter(Boolean)
        .join(", ");
}

export function Tip({ subject, zone, anchor }: { subject: Subject; zone: string; anchor: Element }) {
    const { column, task, cell } = subject;
    const mark = task === undefined ? column.run : cell;
    const runId = (mark ?? column.run)?.run_id;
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
            <StateBadge state={stateOf(subject)} />
            {column.run ? (
                <Facts
                    facts={[
                        [terms.duration, mark?.duration_seconds != null && formatDuration(mark.duration_seconds)],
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
