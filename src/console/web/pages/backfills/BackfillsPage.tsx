// The list of backfills, each with its progress.

import { withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Backfill, Page } from "../../api/types";
import { LinkButton } from "../../components/Button";
import { Loaded } from "../../components/Feedback";
import { Card, PageHeader } from "../../components/Layout";
import { ProcessPicker } from "../../components/ProcessPicker";
import { StateBadge, Tag } from "../../components/State";
import { Pager, Table, type TableColumn } from "../../components/Table";
import { Clipped, ProcessLink, Time } from "../../components/Values";
import { links } from "../../navigation/links";
import { navigate, useQuery } from "../../navigation/location";
import { formatNumber } from "../../text/format";
import { terms } from "../../text/terms";
import { Bar, Tally, countEnded } from "./Progress";
import { t } from "./texts";
import "./backfills.css";

function columns(): TableColumn<Backfill>[] {
    return [
        {
            header: terms.backfill,
            kind: "narrow",
            cell: ({ backfill_id }) => <a href={links.backfill(backfill_id)}>#{backfill_id}</a>,
        },
        {
            header: terms.process,
            cell: ({ process, downstream }) => (
                <div class="backfill-line">
                    <ProcessLink process={process} />
                    {downstream && <Tag>{t.withDownstream}</Tag>}
                </div>
            ),
        },
        { header: terms.state, cell: ({ state }) => <StateBadge state={state} /> },
        {
            header: t.progress,
            cell: (backfill) => (
                <div class="backfill-line">
                    <Bar counts={backfill} />
                    <span class="muted">
                        {formatNumber(countEnded(backfill))} / {formatNumber(backfill.total)}
                    </span>
                </div>
            ),
        },
        { header: terms.runs, cell: (backfill) => <Tally counts={backfill} /> },
        { header: terms.startedBy, cell: ({ started_by }) => <Clipped text={started_by} /> },
        { header: terms.submitted, kind: "number", cell: ({ submit_time }) => <Time time={submit_time} relative /> },
    ];
}

export function BackfillsPage() {
    const query = useQuery();
    const process = query.get("process") ?? "";
    const page = useResource<Page<Backfill>>(withQuery("backfills", { process, after: query.get("after") }));

    return (
        <>
            <PageHeader
                title={terms.backfills}
                actions={
                    <LinkButton kind="primary" icon="plus" href={links.newBackfill({ process })}>
                        {t.newBackfill}
                    </LinkButton>
                }
            />
            <div class="filters">
                <ProcessPicker
                    value={process}
                    onChange={(process) => navigate(links.backfills({ process }), { replace: true })}
                />
                {process && (
                    <LinkButton kind="quiet" href={links.backfills()}>
                        {t.clear}
                    </LinkButton>
                )}
            </div>
            <Card flush>
                <Loaded resource={page}>
                    {({ items, next }) => (
                        <>
                            <Table
                                label={terms.backfills}
                                rows={items}
                                rowKey={({ backfill_id }) => backfill_id}
                                empty={process ? t.noneOfProcess : t.none}
                                columns={columns()}
                            />
                            <Pager next={next} />
                        </>
                    )}
                </Loaded>
            </Card>
        </>
    );
}
