// One backfill: how far it is, on which days it went wrong, and its runs.

import { useState } from "preact/hooks";
import { withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Backfill, Page, Run } from "../../api/types";
import { Loaded, Notice } from "../../components/Feedback";
import { Checkbox } from "../../components/Field";
import { Card, Facts, PageHeader } from "../../components/Layout";
import { RunsTable } from "../../components/RunsTable";
import { StateBadge, StateGlyph, Tag } from "../../components/State";
import { Pager } from "../../components/Table";
import { ProcessLink, Time } from "../../components/Values";
import { links } from "../../navigation/links";
import { here, navigate, useQuery } from "../../navigation/location";
import { formatDuration, formatNumber } from "../../text/format";
import { stateNames, terms } from "../../text/terms";
import { CalendarCard } from "./CalendarCard";
import { Bar, countEnded, partsOf } from "./Progress";
import { SteeringButtons, SteeringDialog, type Verb } from "./Steering";
import { t } from "./texts";
import "./backfills.css";

const RUNS_IN_PAGE = 20;

/** The server counts every run for each answer, so a large backfill is asked about less often. */
function pollMsOf({ state, running, total }: Backfill): number {
    return (state === "RUNNING" || running > 0 ? 1000 : 10_000) + total / 25;
}

function Summary({ backfill }: { backfill: Backfill }) {
    const { total, submit_time, end_time } = backfill;
    const ended = countEnded(backfill);
    return (
        <Card title={t.progress}>
            <div class="stack backfill-summary">
                <div>
                    <p class="backfill-headline">
                        <strong>{Math.floor((100 * ended) / (total || 1))}%</strong>
                        <span class="muted">{t.endedOf(ended, total)}</span>
                    </p>
                    <Bar counts={backfill} />
                </div>
                <dl class="backfill-counts">
                    {partsOf(backfill).map(({ state, count }) => (
                        <div key={state} class={count ? undefined : "muted"}>
                            <dt>
                                <StateGlyph state={state} size={13} decorative />
                                {stateNames[state]}
                            </dt>
                            <dd>{formatNumber(count)}</dd>
                        </div>
                    ))}
                </dl>
                <Facts
                    facts={[
                        [t.parallelism, formatNumber(backfill.parallelism)],
                        [t.order, backfill.newest_first ? t.newestFirst : t.oldestFirst],
                        [t.onFailure, backfill.on_failure === "pause" ? t.pauseOnFailure : t.continueOnFailure],
                        [terms.startedBy, backfill.started_by],
                        [terms.submitted, <Time time={submit_time} />],
                        [terms.ended, end_time && <Time time={end_time} />],
                        [
                            terms.duration,
                            end_time && formatDuration((Date.parse(end_time) - Date.parse(submit_time)) / 1000),
                        ],
                    ]}
                />
            </div>
        </Card>
    );
}

function Runs({ backfill }: { backfill: Backfill }) {
    const query = useQuery();
    const isFailedOnly = query.get("state") === "FAILURE";
    const filters = { backfill_id: backfill.backfill_id, state: isFailedOnly ? ("FAILURE" as const) : undefined };
    const page = useResource<Page<Run>>(
        withQuery("runs", { ...filters, limit: RUNS_IN_PAGE, after: query.get("after") }),
        pollMsOf(backfill),
    );
    const actions = (
        <div class="backfill-line">
            <Checkbox
                name="failed_only"
                label={t.failedOnly}
                value={isFailedOnly}
                onChange={(isOn) => navigate(here({ state: isOn ? "FAILURE" : null, after: null }), { replace: true })}
            />
            <a href={links.runs(filters)}>{t.moreFilters}</a>
        </div>
    );
    return (
        <Card title={terms.runs} actions={actions} flush>
            <Loaded resource={page}>
                {({ items, next }) => (
                    <>
                        <RunsTable
                            runs={items}
                            hideProcess={!backfill.downstream}
                            hideTrigger
                            empty={isFailedOnly ? t.noneFailed : undefined}
                        />
                        <Pager next={next} />
                    </>
                )}
            </Loaded>
        </Card>
    );
}

export function BackfillPage({ backfillId }: { backfillId: number }) {
    const resource = useResource<Backfill>(`backfills/${backfillId}`, pollMsOf);
    const [verb, setVerb] = useState<Verb | null>(null);
    const { data } = resource;

    return (
        <>
            <PageHeader
                title={`${terms.backfill} #${backfillId}`}
                crumbs={[{ label: terms.backfills, href: links.backfills() }]}
                badges={data && <StateBadge state={data.state} />}
                actions={data && <SteeringButtons backfill={data} onChoose={setVerb} />}
            >
                {data && (
                    <div class="row">
                        <ProcessLink process={data.process} />
                        {data.downstream && <Tag>{t.withDownstream}</Tag>}
                    </div>
                )}
            </PageHeader>
            <Loaded resource={resource}>
                {(backfill) => (
                    <>
                        {backfill.state === "PAUSED" && <Notice tone="warning">{t.paused(backfill.running)}</Notice>}
                        <div class="backfill-columns">
                            <Summary backfill={backfill} />
                            <CalendarCard backfillId={backfillId} pollMs={pollMsOf(backfill)} />
                        </div>
                        <div class="paged-section">
                            <Runs backfill={backfill} />
                        </div>
                    </>
                )}
            </Loaded>
            {verb && <SteeringDialog backfillId={backfillId} verb={verb} onClose={() => setVerb(null)} />}
        </>
    );
}
