// The grid's frame: which tasks and how many schedule times it shows, its filters and its legend.

import { useMemo, useRef, useState } from "preact/hooks";
import { processPath, withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import { hasFailed } from "../../api/states";
import type { Column, Graph, ProcessDetail, Task } from "../../api/types";
import { Empty, Loaded } from "../../components/Feedback";
import { Checkbox, SearchField } from "../../components/Field";
import { Card } from "../../components/Layout";
import { layeredOrder } from "../../graph/order";
import { here, navigate, useQuery } from "../../navigation/location";
import type { StartPreset } from "../../operations/StartDialog";
import { type State, stateNames } from "../../text/terms";
import { type Gap, gapAt, GapDialog } from "./GapDialog";
import { type Row, Tile } from "./gridRows";
import { useHistory } from "./history";
import { HistoryPager } from "./HistoryPager";
import { useWidth } from "./measure";
import { TaskGrid } from "./TaskGrid";
import { t } from "./texts";
import { stateOf } from "./Tip";
import "./grid.css";

const MIN_COLUMN = 27;
const MAX_COLUMN = 44;
const MAX_COLUMNS = 60;
/** The last label may be wider than its column. */
const END_MARGIN = 16;
const NAME_MARGIN = 80;
const LETTER_WIDTH = 7;

/** The current version's tasks, then those that only earlier runs have. */
function rowsOf(tasks: Task[], columns: Column[]): Row[] {
    const rows = new Map<string, Row>(
        layeredOrder(tasks).map((task) => [task.task, { name: task.task, task, cells: [], failures: 0 }]),
    );
    columns.forEach((column, index) => {
        for (const [name, cell] of Object.entries(column.cells)) {
            if (!rows.has(name)) rows.set(name, { name, cells: [], failures: 0 });
            const row = rows.get(name)!;
            row.cells[index] = cell;
            if (hasFailed(cell)) row.failures++;
        }
    });
    return [...rows.values()];
}

function GridLegend({ rows, columns }: { rows: Row[]; columns: Column[] }) {
    const { states, hasRetries } = useMemo(() => {
        const cells = rows.flatMap((row) => row.cells).filter((cell) => cell !== undefined);
        const states = new Set<State>([
            "SUCCESS",
            "FAILURE",
            ...cells.map(({ state }) => state),
            ...columns.map((column) => stateOf({ column })),
        ]);
        return { states: [...states], hasRetries: cells.some(({ attempt }) => attempt > 1) };
    }, [rows, columns]);
    return (
        <ul class="legend" aria-label={t.legend}>
            {states.map((state) => (
                <li key={state}>
                    <Tile state={state} />
                    {stateNames[state]}
                </li>
            ))}
            {hasRetries && (
                <li>
                    <Tile state="SUCCESS" isRepeated />
                    {t.repeated}
                </li>
            )}
            <li>
                <Tile state="NONE" />
                {t.notRun}
            </li>
        </ul>
    );
}

export function GridTab({ process, onStart }: { process: ProcessDetail; onStart: (preset: StartPreset) => void }) {
    const query = useQuery();
    const search = query.get("search") ?? "";
    const isOnlyFailures = query.get("failures") === "true";
    const [gap, setGap] = useState<Gap | null>(null);

    const frame = useRef<HTMLDivElement>(null);
    const width = useWidth(frame);
    const nameWidth = Math.round(Math.min(280, Math.max(130, (width ?? 0) * 0.18)));
    const room = (width ?? 0) - nameWidth - END_MARGIN;
    const history = useHistory(process, width === null ? null : Math.min(MAX_COLUMNS, room / MIN_COLUMN));
    const graph = useResource<Graph>(
        withQuery(processPath(process.process, "/graph"), { version: process.version }),
        null,
    );

    const columns = history.data?.columns;
    const rows = useMemo(() => (graph.data && columns ? rowsOf(graph.data.tasks, columns) : []), [graph.data, columns]);
    const shown = rows.filter(
        ({ name, failures }) => name.toLowerCase().includes(search.toLowerCase()) && (failures > 0 || !isOnlyFailures),
    );

    function content(columns: Column[]) {
        if (columns.length === 0) return <Empty>{history.before ? t.nothingBefore : t.neverRan}</Empty>;
        const columnWidth = Math.min(MAX_COLUMN, Math.floor(room / columns.length));
        // Long names get the room that the columns leave.
        const needed = rows.reduce(
            (most, { name }) => Math.max(most, NAME_MARGIN + name.length * LETTER_WIDTH),
            nameWidth,
        );
        return (
            <>
                <TaskGrid
                    process={process}
                    columns={columns}
                    rows={shown}
                    nameWidth={Math.min(needed, nameWidth + room - columnWidth * columns.length)}
                    columnWidth={columnWidth}
                    onGap={(index) => setGap(gapAt(columns, index))}
                />
                {shown.length === 0 && <Empty>{t.noTaskMatches}</Empty>}
                <footer class="grid-footer row">
                    <GridLegend rows={rows} columns={columns} />
                    <span class="muted small push" role="status">
                        {t.gridExtent(shown.length, rows.length, columns.length)}
                    </span>
                </footer>
            </>
        );
    }

    return (
        <Card flush>
            <div class="process-tools row">
                <SearchField
                    label={t.filterTasks}
                    placeholder={t.filterTasks}
                    value={search}
                    onChange={(search) => navigate(here({ search }), { replace: true })}
                />
                <Checkbox
                    label={t.onlyFailures}
                    value={isOnlyFailures}
                    onChange={(isOn) => navigate(here({ failures: isOn || null }), { replace: true })}
                />
                <HistoryPager process={process} history={history} />
            </div>
            <div ref={frame} class="process-history" aria-busy={history.isStale && !history.error}>
                <Loaded resource={graph}>
                    {() => <Loaded resource={history}>{({ columns }) => content(columns)}</Loaded>}
                </Loaded>
            </div>
            {gap && (
                <GapDialog
                    process={process}
                    gap={gap}
                    onStart={(scheduleTime) => onStart({ scheduleTime })}
                    onClose={() => setGap(null)}
                />
            )}
        </Card>
    );
}
