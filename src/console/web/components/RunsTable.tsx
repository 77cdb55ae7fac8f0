// A list of runs, the same wherever it appears.

import type { ComponentChildren } from "preact";
import type { Run } from "../api/types";
import { links } from "../navigation/links";
import { formatDuration } from "../text/format";
import { terms, triggerNames } from "../text/terms";
import { StateBadge, Tag } from "./State";
import { Table, type TableColumn } from "./Table";
import { t } from "./texts";
import { ProcessLink, Remark, RunLink, ScheduleTime, Time } from "./Values";

interface Props {
    runs: Run[];
    hideProcess?: boolean;
    hideTrigger?: boolean;
    /** A first column, for checkboxes. */
    leading?: TableColumn<Run> | false;
    isSelected?: (run: Run) => boolean;
    empty?: ComponentChildren;
}

/** What started a run, with a link if that has a page. */
export function Origin({ run: { trigger, parent_run_id, backfill_id, started_by } }: { run: Run }) {
    if (parent_run_id === null && backfill_id === null) return <span title={started_by}>{triggerNames[trigger]}</span>;
    return (
        <>
            {parent_run_id !== null && (
                <a href={links.run(parent_run_id)}>
                    {triggerNames.parent} #{parent_run_id}
                </a>
            )}{" "}
            {backfill_id !== null && (
                <a href={links.backfill(backfill_id)}>
                    {triggerNames.backfill} #{backfill_id}
                </a>
            )}
        </>
    );
}

export function RunsTable({ runs, hideProcess, hideTrigger, leading = false, isSelected, empty = t.noRuns }: Props) {
    return (
        <Table
            label={terms.runs}
            rows={runs}
            rowKey={(run) => run.run_id}
            isSelected={isSelected}
            empty={empty}
            columns={[
                leading,
                { header: terms.run, cell: (run) => <RunLink runId={run.run_id} /> },
                !hideProcess && { header: terms.process, cell: (run) => <ProcessLink process={run.process} /> },
                {
                    header: terms.state,
                    cell: (run) => (
                        <>
                            <StateBadge state={run.state} /> {run.dry_run && <Tag>{terms.dryRun}</Tag>}
                        </>
                    ),
                },
                {
                    header: terms.scheduleTime,
                    cell: (run) => <ScheduleTime time={run.schedule_time} zone={run.time_zone} />,
                },
                !hideTrigger && { header: terms.trigger, cell: (run) => <Origin run={run} /> },
                { header: terms.started, cell: (run) => <Time time={run.start_time} relative /> },
                { header: terms.duration, kind: "number", cell: (run) => formatDuration(run.duration_seconds) },
                {
                    header: terms.error,
                    kind: "fill",
                    cell: (run) => <Remark text={run.error} />,
                },
            ]}
        />
    );
}
