// Schedule times by tasks, as an ARIA grid. It draws only the rows in the window, and the one that has the tab stop.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Column, Instant, ProcessDetail } from "../../api/types";
import { formatScheduleTime } from "../../text/format";
import { HEAD, Head, NAME, type Row, ROW_HEIGHT, TaskRow } from "./gridRows";
import { useVisibleRows } from "./measure";
import { t } from "./texts";
import { Tip } from "./Tip";

const PAGE_ROWS = 15;

interface Place {
    x: number;
    y: number;
}

function controlAt(target: EventTarget | null): HTMLElement | null {
    return (target as Element).closest("[data-x]");
}

function placeOf(control: HTMLElement): Place {
    return { x: Number(control.dataset.x), y: Number(control.closest<HTMLElement>("[data-y]")!.dataset.y) };
}

/** Where a key leads, which may be past an edge. */
function step({ x, y }: Place, { key, ctrlKey }: KeyboardEvent): Place | undefined {
    switch (key) {
        case "ArrowLeft":
            return { x: x - 1, y };
        case "ArrowRight":
            return { x: x + 1, y };
        case "ArrowUp":
            return { x, y: y - 1 };
        case "ArrowDown":
            return { x, y: y + 1 };
        case "PageUp":
            return { x, y: y - PAGE_ROWS };
        case "PageDown":
            return { x, y: y + PAGE_ROWS };
        case "Home":
            return { x: NAME, y: ctrlKey ? HEAD : y };
        case "End":
            return { x: Infinity, y: ctrlKey ? Infinity : y };
    }
    return undefined;
}

interface Props {
    process: ProcessDetail;
    columns: Column[];
    rows: Row[];
    nameWidth: number;
    columnWidth: number;
    onGap: (column: number) => void;
}

export function TaskGrid({ process, columns, rows, nameWidth, columnWidth, onGap }: Props) {
    const grid = useRef<HTMLDivElement>(null);
    const body = useRef<HTMLDivElement>(null);
    const [first, end] = useVisibleRows(body, ROW_HEIGHT);
    // The tab stop goes by time, as the focus does when a new column pushes the others along.
    const [cursor, setCursor] = useState<{ time?: Instant; y: number; isByKey?: boolean }>();
    const [pointed, setPointed] = useState<HTMLElement | null>(null);

    const zone = process.time_zone;
    const times = useMemo(
        () => columns.map((column) => formatScheduleTime(column.schedule_time, zone)),
        [columns, zone],
    );

    function within({ x, y }: Place): Place {
        y = Math.max(HEAD, Math.min(rows.length - 1, y));
        return { x: Math.max(y === HEAD ? 0 : NAME, Math.min(columns.length - 1, x)), y };
    }
    const stop = within(
        cursor
            ? { x: columns.findIndex((column) => column.schedule_time === cursor.time), y: cursor.y }
            : { x: Infinity, y: HEAD },
    );
    const moveStop = ({ x, y }: Place, isByKey: boolean) => setCursor({ time: columns[x]?.schedule_time, y, isByKey });

    useLayoutEffect(() => {
        if (!cursor?.isByKey) return;
        const control = grid.current!.querySelector<HTMLElement>('[tabindex="0"]')!;
        control.focus({ preventScroll: true });
        if (stop.y !== HEAD) control.scrollIntoView({ block: "nearest" });
        setPointed(control);
    }, [cursor]);

    // The tip would stay behind. The keyboard scrolls before it places one.
    useEffect(() => {
        const hide = () => setPointed((control) => (control?.matches(":focus-visible") ? control : null));
        addEventListener("scroll", hide);
        return () => removeEventListener("scroll", hide);
    }, []);

    function onKeyDown(event: KeyboardEvent) {
        if (event.key === "Escape") setPointed(null);
        const next = !event.altKey && !event.metaKey && step(stop, event);
        if (!next) return;
        event.preventDefault();
        moveStop(within(next), true);
    }

    function onFocusIn(event: FocusEvent) {
        const control = controlAt(event.target);
        if (!control) return;
        if (control.tabIndex < 0) moveStop(placeOf(control), false);
        setPointed(control);
    }

    function onClick(event: MouseEvent) {
        const control = controlAt(event.target);
        if (control instanceof HTMLButtonElement) onGap(placeOf(control).x);
    }

    const at = pointed?.isConnected ? placeOf(pointed) : null;
    const [column, row] = at ? [columns[at.x], rows[at.y]] : [];
    const band = at && column && <div class="grid-band" style={{ left: `${nameWidth + at.x * columnWidth}px` }} />;
    const common = (y: number) => ({ columns, times, current: y === stop.y ? stop.x : null });

    return (
        <>
            <div
                ref={grid}
                class="grid"
                role="grid"
                aria-label={t.gridLabel}
                aria-rowcount={rows.length + 1}
                aria-readonly
                style={{
                    "--name": `${nameWidth}px`,
                    "--column": `${columnWidth}px`,
                    "--columns": String(columns.length),
                }}
                onKeyDown={onKeyDown}
                onFocusIn={onFocusIn}
                onFocusOut={() => setPointed(null)}
                onClick={onClick}
                onPointerMove={(event) => setPointed(controlAt(event.target))}
                onPointerLeave={() => setPointed(null)}
            >
                <div class="grid-head" role="rowgroup">
                    {band}
                    <Head {...common(HEAD)} zone={zone} columnWidth={columnWidth} />
                </div>
                <div ref={body} class="grid-body" role="rowgroup" style={{ height: `${rows.length * ROW_HEIGHT}px` }}>
                    {band}
                    {rows.flatMap((row, y) =>
                        (y >= first && y < end) || y === stop.y ? (
                            <TaskRow key={row.name} {...common(y)} process={process.process} row={row} y={y} />
                        ) : (
                            []
                        ),
                    )}
                </div>
            </div>
            {at && column && (
                <Tip subject={{ column, task: row?.name, cell: row?.cells[at.x] }} zone={zone} anchor={pointed!} />
            )}
        </>
    );
}
