// What the grid's rows look like. Every cell holds one control, whose data-x says which column it is in.
// Pointing, scrolling and moving the focus leave most rows as they are, so each remembers what it drew.

import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Cell, Column, Task } from "../../api/types";
import { Icon } from "../../components/Icon";
import { StateGlyph, toneClass } from "../../components/State";
import { typeIcon } from "../../graph/taskTypes";
import { links } from "../../navigation/links";
import { formatDuration } from "../../text/format";
import { language } from "../../text/language";
import { type State, terms } from "../../text/terms";
import { durationTicks, type TimeAxis, timeAxis } from "./axis";
import { t } from "./texts";
import { describe, runSeconds, stateOf, type Subject } from "./Tip";

export const ROW_HEIGHT = 26;
/** The places of the head's row and of the names' column, so that the others are indexes. */
export const HEAD = -1;
export const NAME = -1;

export interface Row {
    name: string;
    /** Absent if the current version has no such task. */
    task?: Task;
    /** By column. */
    cells: (Cell | undefined)[];
    failures: number;
}

/** The three commonest states are drawn by the style sheet, which spares a large grid most of its elements. */
export function Tile({ state, isRepeated }: { state: State; isRepeated?: boolean }) {
    return (
        <span class={`grid-tile ${toneClass(state)}${isRepeated ? " is-repeated" : ""}`} data-state={state}>
            {!["SUCCESS", "FAILURE", "NONE"].includes(state) && <StateGlyph state={state} size={12} decorative />}
        </span>
    );
}

/** A link to the run, or for a gap a button, whose click the grid handles. */
function Control({
    subject,
    time,
    x,
    isCurrent,
    children,
}: {
    subject: Subject;
    time: string;
    x: number;
    isCurrent: boolean;
    children?: ComponentChildren;
}) {
    const run = subject.cell ?? subject.column.run;
    const common = { tabindex: isCurrent ? 0 : -1, "data-x": x, "aria-label": describe(subject, time) };
    if (run)
        return (
            <a {...common} href={links.run(run.run_id, { task: subject.task })}>
                {children}
            </a>
        );
    return (
        <button {...common} type="button" class={`grid-gap ${toneClass(stateOf(subject))}`} aria-haspopup="dialog">
            {children}
        </button>
    );
}

interface RowProps {
    columns: Column[];
    /** The columns' schedule times, formatted. */
    times: string[];
    /** The column of the grid's tab stop, if that is in this row. */
    current: number | null;
}

function HeadRow({ columns, times, current, axis }: RowProps & { axis: TimeAxis }) {
    // A run that has waited for days would flatten the others, so those that have ended set the scale.
    const longest =
        Math.max(0, ...columns.map(({ run }) => run?.duration_seconds ?? 0)) ||
        Math.max(0, ...columns.map((column) => runSeconds(column) ?? 0));
    const top = durationTicks(longest, 6).at(-1)!;
    return (
        <div class="grid-row" role="row" aria-rowindex={1} data-y={HEAD}>
            <div class="grid-corner" role="columnheader" aria-label={terms.task}>
                <span>{t.runDuration}</span>
                <span>{longest > 0 && formatDuration(top)}</span>
                <span class="grid-corner-run">{t.runState}</span>
            </div>
            {columns.map((column, x) => {
                const state = stateOf({ column });
                const seconds = runSeconds(column);
                return (
                    <div key={column.schedule_time} role="columnheader">
                        <Control subject={{ column }} time={times[x]!} x={x} isCurrent={x === current}>
                            <span class="grid-tick">{axis.ticks[x]}</span>
                            <span class={`grid-bar ${toneClass(state)}`}>
                                {seconds !== null && (
                                    <span style={{ height: `${100 * Math.min(1, seconds / top)}%` }} />
                                )}
                            </span>
                            <StateGlyph state={state} decorative />
                        </Control>
                    </div>
                );
            })}
        </div>
    );
}

export function Head({ zone, columnWidth, ...props }: RowProps & { zone: string; columnWidth: number }) {
    return useMemo(() => {
        const axis = timeAxis(
            props.columns.map((column) => column.schedule_time),
            zone,
            columnWidth,
        );
        return (
            <>
                <div class="grid-row grid-periods" aria-hidden="true">
                    {axis.periods.map(({ label, first, count }) => (
                        <span style={{ gridColumn: `${first + 2} / span ${count}` }}>{label}</span>
                    ))}
                </div>
                <HeadRow {...props} axis={axis} />
            </>
        );
    }, [props.times, props.current, columnWidth, language.value]);
}

function Name({ process, row, isCurrent }: { process: string; row: Row; isCurrent: boolean }) {
    const { name, task, failures } = row;
    const note = task ? !task.enabled && t.taskDisabled : t.taskRemoved;
    return (
        <div class="grid-name" role="rowheader">
            <a
                href={links.process(process, { tab: task ? "graph" : "durations", task: name })}
                class={note ? "muted" : undefined}
                title={[name, task?.description].filter(Boolean).join("\n")}
                tabindex={isCurrent ? 0 : -1}
                data-x={NAME}
            >
                <Icon name={task ? typeIcon(task.task_type) : "minus"} />
                <bdi class="truncate">{name}</bdi>
                {note && <span class="small nowrap">({note})</span>}
                {failures > 0 && (
                    <span
                        class="grid-failures tone-failure"
                        role="img"
                        aria-label={t.failures(failures)}
                        title={t.failures(failures)}
                    >
                        {failures}
                    </span>
                )}
            </a>
        </div>
    );
}

export function TaskRow({
    process,
    row,
    y,
    columns,
    times,
    current,
}: RowProps & { process: string; row: Row; y: number }) {
    return useMemo(
        () => (
            <div
                class="grid-row"
                role="row"
                aria-rowindex={y + 2}
                data-y={y}
                style={{ top: `${y * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
            >
                <Name process={process} row={row} isCurrent={current === NAME} />
                {columns.map((column, x) => {
                    const cell = row.cells[x];
                    return (
                        <div key={column.schedule_time} role="gridcell">
                            <Control
                                subject={{ column, task: row.name, cell }}
                                time={times[x]!}
                                x={x}
                                isCurrent={x === current}
                            >
                                {column.run && (
                                    <Tile state={cell?.state ?? "NONE"} isRepeated={cell && cell.attempt > 1} />
                                )}
                            </Control>
                        </div>
                    );
                })}
            </div>
        ),
        [row, y, times, current, language.value],
    );
}
