// What a run is, and the error that ended it.

import type { ComponentChildren } from "preact";
import type { RunDetail } from "../../api/types";
import { LinkButton } from "../../components/Button";
import { Notice } from "../../components/Feedback";
import { Facts, PageHeader } from "../../components/Layout";
import { Origin } from "../../components/RunsTable";
import { StateBadge, StateGlyph, Tag } from "../../components/State";
import { ProcessLink, ScheduleTime, Time } from "../../components/Values";
import { links } from "../../navigation/links";
import { terms } from "../../text/terms";
import { culprit } from "./choice";
import { Elapsed } from "./Elapsed";
import type { Progress } from "./progress";
import { t } from "./texts";

export function RunHeader({ run, actions }: { run: RunDetail; actions: ComponentChildren }) {
    const badges = (
        <>
            <span role="status" aria-label={t.runState}>
                <StateBadge state={run.state} />
            </span>
            {run.dry_run && <Tag>{terms.dryRun}</Tag>}
            {run.tasks && <Tag>{t.partial(run.tasks.length)}</Tag>}
            {run.command_pending && <Tag tone="running">{t.commandPending}</Tag>}
        </>
    );
    const version = (
        <>
            <a href={links.process(run.process, { tab: "graph", version: run.version })}>v{run.version}</a>
            {run.current_version !== run.version && <span class="muted"> {t.latestIs(run.current_version)}</span>}
        </>
    );
    return (
        <>
            <PageHeader title={`${run.process} #${run.run_id}`} badges={badges} actions={actions} />
            <Facts
                inline
                facts={[
                    [terms.process, <ProcessLink process={run.process} />],
                    [terms.scheduleTime, <ScheduleTime time={run.schedule_time} zone={run.time_zone} />],
                    [terms.trigger, <Origin run={run} />],
                    [terms.version, version],
                    [terms.startedBy, <bdi>{run.started_by}</bdi>],
                    run.start_time
                        ? [terms.started, <Time time={run.start_time} />]
                        : [terms.submitted, <Time time={run.submit_time} />],
                    [terms.ended, run.end_time && <Time time={run.end_time} />],
                    [terms.duration, run.start_time && <Elapsed of={run} />],
                ]}
            />
        </>
    );
}

export function RunError({
    run,
    progress,
    shownTask,
}: {
    run: RunDetail;
    progress: Progress;
    shownTask: string | null;
}) {
    if (run.error === null) return null;
    const task = culprit(run, progress)?.task;
    return (
        <Notice tone={run.state === "FAILURE" ? "failure" : "neutral"}>
            <div class="run-notice">
                <StateGlyph state={run.state} decorative />
                <p class="run-message">{run.error}</p>
                {task !== undefined && task !== shownTask && progress.isKnown && (
                    <LinkButton href={links.run(run.run_id, { task })}>{t.showFailed}</LinkButton>
                )}
            </div>
        </Notice>
    );
}
