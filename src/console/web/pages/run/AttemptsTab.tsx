// Every attempt of a run. The API pages them by task name; a page shows its own in the order in which they came.

import type { RunDetail } from "../../api/types";
import { Loaded } from "../../components/Feedback";
import { Card } from "../../components/Layout";
import { StateBadge } from "../../components/State";
import { Pager, Table } from "../../components/Table";
import { Clipped, Remark, Time } from "../../components/Values";
import { typeName } from "../../graph/taskTypes";
import { useQuery } from "../../navigation/location";
import { formatNumber, millisecondsOf } from "../../text/format";
import { terms } from "../../text/terms";
import { Elapsed } from "./Elapsed";
import { attemptLink, useAttempts } from "./progress";
import { t } from "./texts";

const PAGE_SIZE = 100;

export function AttemptsTab({ run }: { run: RunDetail }) {
    const page = useAttempts(run, { limit: PAGE_SIZE, after: useQuery().get("after") });
    return (
        <Card flush>
            <Loaded resource={page}>
                {({ items, next }) => (
                    <>
                        <Table
                            label={t.tabs.attempts}
                            rows={items.toSorted(
                                (a, b) => millisecondsOf(a.submit_time) - millisecondsOf(b.submit_time),
                            )}
                            rowKey={({ attempt, task }) => `${attempt}:${task}`}
                            empty={t.noAttempts}
                            columns={[
                                {
                                    header: terms.task,
                                    cell: (row) => (
                                        <a href={attemptLink(row)}>
                                            <Clipped text={row.task} />
                                        </a>
                                    ),
                                },
                                {
                                    header: t.type,
                                    cell: (row) => <span class="muted">{typeName(row.task_type)}</span>,
                                },
                                {
                                    header: terms.attempt,
                                    cell: (row) => (
                                        <>
                                            {row.attempt}{" "}
                                            {!row.is_latest && <span class="muted small">{t.superseded}</span>}
                                        </>
                                    ),
                                },
                                { header: terms.state, cell: (row) => <StateBadge state={row.state} /> },
                                { header: terms.started, cell: (row) => <Time time={row.start_time} /> },
                                { header: terms.duration, kind: "number", cell: (row) => <Elapsed of={row} /> },
                                { header: t.worker, cell: (row) => <Clipped text={row.worker} /> },
                                { header: t.exitCode, kind: "number", cell: (row) => row.exit_code },
                                {
                                    header: t.rows,
                                    kind: "number",
                                    cell: (row) => row.row_count !== null && formatNumber(row.row_count),
                                },
                                {
                                    header: terms.error,
                                    kind: "fill",
                                    cell: (row) => <Remark text={row.error} />,
                                },
                            ]}
                        />
                        <Pager next={next} />
                    </>
                )}
            </Loaded>
        </Card>
    );
}
