// The runs that a run's sub-processes started.

import { withQuery } from "../../api/client";
import type { JsonObject, Run, RunDetail, TaskDetail } from "../../api/types";
import { Loaded } from "../../components/Feedback";
import { Card } from "../../components/Layout";
import { RunsTable } from "../../components/RunsTable";
import { StateBadge } from "../../components/State";
import { Pager, Table } from "../../components/Table";
import { Clipped, Remark, RunLink } from "../../components/Values";
import { links } from "../../navigation/links";
import { useQuery } from "../../navigation/location";
import { terms } from "../../text/terms";
import { Elapsed } from "./Elapsed";
import { useRunList } from "./progress";
import { t } from "./texts";

export function ChildRuns({ run }: { run: RunDetail }) {
    const page = useRunList<Run>(run, withQuery("runs", { parent_run_id: run.run_id, after: useQuery().get("after") }));
    return (
        <Card flush>
            <Loaded resource={page}>
                {({ items, next }) => (
                    <>
                        <RunsTable runs={items} empty={t.noChildren} />
                        <Pager next={next} />
                    </>
                )}
            </Loaded>
        </Card>
    );
}

/** A child run does not say which task started it, so these are all the children of the process that the task names. */
export function TaskChildren({ run, task }: { run: RunDetail; task: TaskDetail }) {
    const filters = { parent_run_id: run.run_id, process: String((task.definition.action as JsonObject).process) };
    const page = useRunList<Run>(run, withQuery("runs", filters));
    return (
        <Loaded resource={page}>
            {({ items, next }) => (
                <>
                    <Table
                        label={t.tabs.children}
                        rows={items}
                        rowKey={(child) => child.run_id}
                        empty={t.noChildren}
                        columns={[
                            {
                                header: <Clipped text={filters.process} />,
                                cell: (child) => <RunLink runId={child.run_id} />,
                            },
                            { header: terms.state, cell: (child) => <StateBadge state={child.state} /> },
                            { header: terms.duration, kind: "number", cell: (child) => <Elapsed of={child} /> },
                            {
                                header: items.some(({ error }) => error) ? t.errorOrParameters : t.parameters,
                                kind: "fill",
                                cell: (child) => <Remark text={child.error ?? JSON.stringify(child.params)} />,
                            },
                        ]}
                    />
                    {next !== null && (
                        <div class="pager row">
                            <a href={links.runs(filters)}>{t.allChildren}</a>
                        </div>
                    )}
                </>
            )}
        </Loaded>
    );
}
