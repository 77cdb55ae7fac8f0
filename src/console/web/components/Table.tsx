// Tables, and the paging of a list by key.

import type { ComponentChildren } from "preact";
import { here, useQuery } from "../navigation/location";
import { LinkButton } from "./Button";
import { Empty } from "./Feedback";
import { t } from "./texts";
import "./table.css";

export interface TableColumn<Row> {
    header: ComponentChildren;
    cell: (row: Row) => ComponentChildren;
    /** A number is set to the right, a narrow column takes no spare width, and a fill takes it all but never more. */
    kind?: "number" | "narrow" | "fill";
}

interface Props<Row> {
    label: string;
    /** False leaves a column out. */
    columns: (TableColumn<Row> | false)[];
    rows: Row[];
    rowKey: (row: Row) => string | number;
    isSelected?: (row: Row) => boolean;
    empty: ComponentChildren;
}

export function Table<Row>({ label, columns, rows, rowKey, isSelected, empty }: Props<Row>) {
    if (rows.length === 0) return <Empty>{empty}</Empty>;
    const shown = columns.filter((column) => column !== false);
    return (
        <div class="table">
            <table aria-label={label}>
                <thead>
                    <tr>
                        {shown.map(({ header, kind }) => (
                            <th scope="col" class={kind && `cell-${kind}`}>
                                {header}
                            </th>
                        ))}
                    </tr>
                </thead>
                <tbody>
                    {rows.map((row) => (
                        <tr key={rowKey(row)} class={isSelected?.(row) ? "is-selected" : undefined}>
                            {shown.map(({ cell, kind }) => (
                                <td class={kind && `cell-${kind}`}>{cell(row)}</td>
                            ))}
                        </tr>
                    ))}
                </tbody>
            </table>
        </div>
    );
}

/** Keeps the cursor in the URL as `after`, so Back leads to the previous page. A new filter or tab must drop it. */
export function Pager({ next }: { next: string | null }) {
    const isFirst = !useQuery().has("after");
    if (isFirst && next === null) return null;
    return (
        <nav class="pager row" aria-label={t.pages}>
            {!isFirst && <LinkButton href={here({ after: null })}>{t.firstPage}</LinkButton>}
            {next !== null && <LinkButton href={here({ after: next })}>{t.nextPage}</LinkButton>}
        </nav>
    );
}
