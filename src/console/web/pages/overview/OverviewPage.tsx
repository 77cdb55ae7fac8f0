// The first page: what needs attention, and then what is going on.

import { useResource } from "../../api/resource";
import type { Overview } from "../../api/types";
import { Loaded } from "../../components/Feedback";
import { PageHeader } from "../../components/Layout";
import { StateGlyph } from "../../components/State";
import { links } from "../../navigation/links";
import { formatNumber } from "../../text/format";
import { type State, terms } from "../../text/terms";
import { HoursChart } from "./HoursChart";
import { Health, Workers } from "./Installation";
import { Failed, LateRuns, Running, UpcomingFires, runningLink } from "./lists";
import { t } from "./texts";
import "./overview.css";

function Figure({ state, label, count, href }: { state: State; label: string; count: number; href?: string }) {
    const Element = href ? "a" : "div";
    return (
        <Element class="overview-figure card" {...(href && { href })}>
            <span class="row muted">
                <StateGlyph state={state} size={14} decorative />
                {label}
            </span>
            <strong class={count ? undefined : "muted"}>{formatNumber(count)}</strong>
        </Element>
    );
}

export function OverviewPage() {
    const overview = useResource<Overview>("overview");
    return (
        <>
            <PageHeader title={terms.overview} />
            <Loaded resource={overview}>
                {({ failed, late, running, upcoming, succeeded_count, hours }) => (
                    <>
                        <div class="overview-figures">
                            <Figure
                                state="FAILURE"
                                label={t.failedSince}
                                count={failed.total}
                                href={links.runs({ state: "FAILURE" })}
                            />
                            <Figure state="DELAYED" label={t.late} count={late.total} />
                            <Figure
                                state="RUNNING"
                                label={t.running}
                                count={running.total}
                                href={runningLink(running)}
                            />
                            <Figure
                                state="SUCCESS"
                                label={t.succeeded}
                                count={succeeded_count}
                                href={links.runs({ state: "SUCCESS" })}
                            />
                        </div>
                        <div class="overview-columns">
                            <div class="stack">
                                <Failed top={failed} />
                                <LateRuns top={late} />
                                <Running top={running} />
                            </div>
                            <div class="stack">
                                <HoursChart hours={hours} />
                                <Health />
                                <UpcomingFires top={upcoming} />
                                <Workers />
                            </div>
                        </div>
                    </>
                )}
            </Loaded>
        </>
    );
}
