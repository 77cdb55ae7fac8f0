// The runs that a backfill would have.

import type { Plan } from "../../api/types";
import { Notice } from "../../components/Feedback";
import { Table } from "../../components/Table";
import { ProcessLink, Remark, ScheduleTime } from "../../components/Values";
import { formatNumber, formatScheduleTime } from "../../text/format";
import { terms } from "../../text/terms";
import { t } from "./texts";

function Times({ plan }: { plan: Plan }) {
    const { runs, total, processes } = plan;
    const label = runs.length < total ? t.firstTimes(runs.length) : t.times;
    const zones = new Map(processes.map(({ process, time_zone }) => [process, time_zone]));
    const isMixed = processes.length > 1;
    return (
        <div class="field">
            <span class="field-label">{label}</span>
            <ol class={isMixed ? "plan-times plan-mixed" : "plan-times"} aria-label={label} tabindex={0}>
                {runs.map(({ process, schedule_time }) => (
                    <li>
                        <time dateTime={schedule_time}>
                            {formatScheduleTime(schedule_time, zones.get(process) ?? "UTC")}
                        </time>
                        {isMixed && <Remark text={process} />}
                    </li>
                ))}
            </ol>
        </div>
    );
}

export function PlanView({ plan }: { plan: Plan }) {
    return (
        <>
            {plan.warnings.map((warning) => (
                <Notice tone="warning">{warning}</Notice>
            ))}
            <div class="card plan-processes">
                <Table
                    label={t.plannedProcesses}
                    rows={plan.processes}
                    rowKey={({ process }) => process}
                    empty={t.nothingPlanned}
                    columns={[
                        {
                            header: terms.process,
                            kind: "fill",
                            cell: ({ process }) => <ProcessLink process={process} />,
                        },
                        { header: t.runCount, kind: "number", cell: ({ total }) => formatNumber(total) },
                        {
                            header: t.firstTime,
                            cell: (share) => <ScheduleTime time={share.first_time} zone={share.time_zone} />,
                        },
                        {
                            header: t.lastTime,
                            cell: (share) => <ScheduleTime time={share.last_time} zone={share.time_zone} />,
                        },
                    ]}
                />
            </div>
            {plan.total > 0 && <Times plan={plan} />}
        </>
    );
}
