// A process: what it is, what can be done to it, and a tab for each way to look at it.

import { useState } from "preact/hooks";
import { API_ROOT, processPath, withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Page, ProcessDetail, Run } from "../../api/types";
import { Button, LinkButton } from "../../components/Button";
import { Loaded } from "../../components/Feedback";
import { Card, Facts, PageHeader, Tabs } from "../../components/Layout";
import { RunsTable } from "../../components/RunsTable";
import { Tag } from "../../components/State";
import { Pager } from "../../components/Table";
import { ScheduleTime } from "../../components/Values";
import { links } from "../../navigation/links";
import { useQuery } from "../../navigation/location";
import { StartDialog, type StartPreset } from "../../operations/StartDialog";
import { formatNumber, formatRelative } from "../../text/format";
import { terms } from "../../text/terms";
import { DependenciesTab } from "./DependenciesTab";
import { DurationsTab } from "./DurationsTab";
import { EnableDialog } from "./EnableDialog";
import { GraphTab } from "./GraphTab";
import { GridTab } from "./GridTab";
import { refusal } from "./refusal";
import { t } from "./texts";
import { VersionsTab } from "./VersionsTab";
import "./process.css";

const TABS = ["grid", "graph", "durations", "runs", "versions", "dependencies"] as const;

function Summary({ process }: { process: ProcessDetail }) {
    const { schedule, time_zone: zone } = process;
    const next = process.enabled && schedule?.next_fire_time;
    return (
        <Facts
            inline
            facts={[
                [terms.schedule, schedule ? <code>{schedule.cron}</code> : t.noSchedule],
                [
                    t.nextFire,
                    next && (
                        <>
                            <ScheduleTime time={next} zone={zone} /> <span class="muted">· {formatRelative(next)}</span>
                        </>
                    ),
                ],
                [t.scheduleEnd, schedule?.end_at && <ScheduleTime time={schedule.end_at} zone={zone} />],
                [t.timeZone, zone],
                [terms.owner, process.owner],
                [terms.tasks, formatNumber(process.task_count)],
                [terms.version, process.version],
            ]}
        />
    );
}

function Actions({
    process,
    onStart,
    onEnable,
}: {
    process: ProcessDetail;
    onStart: () => void;
    onEnable: (enable: boolean) => void;
}) {
    const { process: name, enabled } = process;
    const reason = refusal(process);
    return (
        <>
            <LinkButton icon="download" href={API_ROOT + processPath(name, "/document")} download={`${name}.json`}>
                {t.export}
            </LinkButton>
            {process.level !== "read" && (
                <>
                    <Button icon="power" onClick={() => onEnable(!enabled)}>
                        {enabled ? t.disable : t.enable}
                    </Button>
                    <span class="row" title={reason}>
                        {reason ? (
                            <Button icon="calendar" disabled>
                                {terms.backfill}
                            </Button>
                        ) : (
                            <LinkButton icon="calendar" href={links.newBackfill({ process: name })}>
                                {terms.backfill}
                            </LinkButton>
                        )}
                        <Button kind="primary" icon="play" disabled={!!reason} onClick={onStart}>
                            {t.start}
                        </Button>
                    </span>
                </>
            )}
        </>
    );
}

function RunsTab({ process }: { process: string }) {
    const page = useResource<Page<Run>>(withQuery("runs", { process, after: useQuery().get("after") }));
    const actions = (
        <>
            <LinkButton href={links.runs({ process })}>{t.filterRuns}</LinkButton>
            <LinkButton href={links.backfills({ process })}>{t.itsBackfills}</LinkButton>
        </>
    );
    return (
        <Card flush title={t.runsByTime} actions={actions}>
            <Loaded resource={page}>
                {({ items, next }) => (
                    <>
                        <RunsTable runs={items} hideProcess />
                        <Pager next={next} />
                    </>
                )}
            </Loaded>
        </Card>
    );
}

export function ProcessPage({ name }: { name: string }) {
    const resource = useResource<ProcessDetail>(processPath(name));
    const query = useQuery();
    const tab = TABS.find((id) => id === query.get("tab")) ?? "grid";
    const [starting, setStarting] = useState<StartPreset | null>(null);
    const [enabling, setEnabling] = useState<boolean | null>(null);
    const process = resource.data;

    const crumbs = [{ label: terms.processes, href: links.processes() }];
    if (process && process.project !== "default")
        crumbs.push({ label: process.project, href: links.processes({ project: process.project }) });

    return (
        <>
            <PageHeader
                title={process?.process ?? name}
                crumbs={crumbs}
                badges={
                    process && (
                        <>
                            {process.enabled ? (
                                <Tag tone="success">{t.enabled}</Tag>
                            ) : (
                                <Tag tone="warning">{terms.disabled}</Tag>
                            )}
                            {process.level === "read" && (
                                <span title={t.needsOperate}>
                                    <Tag>{t.readOnly}</Tag>
                                </span>
                            )}
                        </>
                    )
                }
                actions={
                    process && <Actions process={process} onStart={() => setStarting({})} onEnable={setEnabling} />
                }
            >
                {process?.description && <p class="process-description">{process.description}</p>}
            </PageHeader>
            <Loaded resource={resource}>
                {(process) => (
                    <>
                        <Summary process={process} />
                        <Tabs
                            current={tab}
                            tabs={TABS.map((id) => ({
                                id,
                                label: t.tabs[id],
                                href: links.process(name, id === "grid" ? {} : { tab: id }),
                            }))}
                        />
                        {tab === "grid" && <GridTab process={process} onStart={setStarting} />}
                        {tab === "graph" && <GraphTab process={process} onStart={setStarting} />}
                        {tab === "durations" && <DurationsTab process={process} />}
                        {tab === "runs" && <RunsTab process={process.process} />}
                        {tab === "versions" && <VersionsTab process={process} />}
                        {tab === "dependencies" && <DependenciesTab process={process} />}
                    </>
                )}
            </Loaded>
            {process && starting && (
                <StartDialog process={process} preset={starting} onClose={() => setStarting(null)} />
            )}
            {enabling !== null && <EnableDialog process={name} enable={enabling} onClose={() => setEnabling(null)} />}
        </>
    );
}
