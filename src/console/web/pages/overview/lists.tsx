// The overview's four short lists.

import type { Late, Run, Top, Upcoming } from "../../api/types";
import { Card } from "../../components/Layout";
import { StateBadge } from "../../components/State";
import { Table, type TableColumn } from "../../components/Table";
import { ProcessLink, Remark, RunLink, ScheduleTime, Time } from "../../components/Values";
import { UNDER_WAY, UNFINISHED, links } from "../../navigation/links";
import { formatDuration, formatNumber } from "../../text/format";
import { terms } from "../../text/terms";
import { t } from "./texts";

interface Props<Item> {
    title: string;
    top: Top<Item>;
    columns: TableColumn<Item>[];
    empty: string;
    all?: string;
}

function TopCard<Item extends { process: string; run_id?: number | null }>({
    title,
    top,
    columns,
    empty,
    all,
}: Props<Item>) {
    const actions = (
        <>
            {top.total > top.items.length && (
                <span class="muted">{t.shown(top.items.length, formatNumber(top.total))}</span>
            )}
            {all && top.total > 0 && <a href={all}>{t.seeAll}</a>}
        </>
    );
    return (
        <Card title={title} actions={actions} flush>
            <Table
                label={title}
                rows={top.items}
                rowKey={(item) => item.run_id ?? item.process}
                columns={columns}
                empty={empty}
            />
        </Card>
    );
}

function runColumns(): TableColumn<Run | Late>[] {
    return [
        {
            header: terms.run,
            kind: "narrow",
            cell: (run) => (run.run_id === null ? "–" : <RunLink runId={run.run_id} />),
        },
        { header: terms.process, cell: (run) => <ProcessLink process={run.process} /> },
        { header: terms.scheduleTime, cell: (run) => <ScheduleTime time={run.schedule_time} zone={run.time_zone} /> },
    ];
}

export function Failed({ top }: { top: Top<Run> }) {
    return (
        <TopCard
            title={t.failed}
            top={top}
            empty={t.noneFailed}
            all={links.runs({ state: "FAILURE" })}
            columns={[
                ...runColumns(),
                {
                    header: terms.error,
                    kind: "fill",
                    cell: (run) => <Remark text={run.error} />,
                },
                { header: terms.ended, kind: "number", cell: (run) => <Time time={run.end_time} relative /> },
            ]}
        />
    );
}

export function LateRuns({ top }: { top: Top<Late> }) {
    return (
        <TopCard
            title={t.late}
            top={top}
            empty={t.noneLate}
            columns={[
                ...runColumns(),
                { header: t.reason, cell: (late) => t.reasons[late.reason] },
                { header: t.lateBy, kind: "number", cell: (late) => formatDuration(late.late_seconds) },
            ]}
        />
    );
}

/**
 * A backfill's queue is SUBMITTED too, and would bury the rest. Other runs leave that state at once unless something
 * is wrong, so it is listed only if one of them is seen in it.
 */
export function runningLink({ items }: Top<Run>): string {
    const hasSubmitted = items.some(({ state }) => state === "SUBMITTED");
    return links.runs({ state: hasSubmitted ? UNFINISHED : UNDER_WAY });
}

export function Running({ top }: { top: Top<Run> }) {
    return (
        <TopCard
            title={t.running}
            top={top}
            empty={t.noneRunning}
            all={runningLink(top)}
            columns={[
                ...runColumns(),
                { header: terms.state, cell: (run) => <StateBadge state={run.state} /> },
                {
                    header: terms.started,
                    kind: "number",
                    cell: (run) =>
                        run.start_time ? (
                            <Time time={run.start_time} relative />
                        ) : (
                            <span class="muted">{t.notYet}</span>
                        ),
                },
            ]}
        />
    );
}

export function UpcomingFires({ top }: { top: Top<Upcoming> }) {
    return (
        <TopCard
            title={t.upcoming}
            top={top}
            empty={t.noneUpcoming}
            columns={[
                { header: terms.process, kind: "fill", cell: (next) => <ProcessLink process={next.process} /> },
                {
                    header: terms.scheduleTime,
                    cell: (next) => <ScheduleTime time={next.next_fire_time} zone={next.time_zone} />,
                },
                { header: t.when, kind: "number", cell: (next) => <Time time={next.next_fire_time} relative /> },
            ]}
        />
    );
}
