// The DAG of one version, with the definition of the selected task or else of the process.

import { processPath, withQuery } from "../../api/client";
import { isObject } from "../../api/json";
import { useResource } from "../../api/resource";
import type { Graph, JsonObject, ProcessDetail, TaskDetail } from "../../api/types";
import { Button, LinkButton } from "../../components/Button";
import { Loaded } from "../../components/Feedback";
import { Card } from "../../components/Layout";
import { Tag } from "../../components/State";
import { Dag } from "../../graph/Dag";
import { typeName } from "../../graph/taskTypes";
import { links } from "../../navigation/links";
import { here, navigate, useQuery } from "../../navigation/location";
import type { StartPreset } from "../../operations/StartDialog";
import { terms } from "../../text/terms";
import { Definition, Section, Values } from "./Definition";
import { refusal } from "./refusal";
import { t } from "./texts";
import { useVersion } from "./version";

const select = (task: string | null) => navigate(here({ task }), { replace: true });

interface Props {
    process: ProcessDetail;
    onStart: (preset: StartPreset) => void;
}

function TaskPanel({ process, version, task, onStart }: Props & { version: number; task: string }) {
    const detail = useResource<TaskDetail>(withQuery(processPath(process.process, "/task"), { task, version }), null);
    const reason = refusal(process) ?? (version === process.version ? undefined : t.needsCurrentVersion);
    return (
        <Card
            title={<bdi>{task}</bdi>}
            actions={<Button kind="quiet" icon="close" label={terms.close} onClick={() => select(null)} />}
        >
            <Loaded resource={detail}>
                {({ task_type, enabled, description, after, definition }) => (
                    <div class="stack">
                        <div class="row">
                            <Tag>{typeName(task_type)}</Tag>
                            {!enabled && <Tag tone="warning">{t.taskDisabled}</Tag>}
                            <div class="row push">
                                <LinkButton
                                    icon="clock"
                                    href={links.process(process.process, { tab: "durations", task })}
                                >
                                    {t.tabs.durations}
                                </LinkButton>
                                {process.level !== "read" && (
                                    <span title={reason}>
                                        <Button
                                            icon="play"
                                            disabled={!!reason}
                                            onClick={() => onStart({ tasks: [task], scope: "downstream" })}
                                        >
                                            {t.startFromHere}
                                        </Button>
                                    </span>
                                )}
                            </div>
                        </div>
                        {description && <p class="process-description">{description}</p>}
                        {isObject(definition.action) && (
                            <Definition
                                value={definition.action}
                                omit={definition.action.type === typeName(task_type) ? ["type"] : []}
                            />
                        )}
                        <Values title={t.params} values={definition.params} />
                        {after.length > 0 && (
                            <Section title={t.after}>
                                <div class="row">
                                    {after.map((name) => (
                                        <a key={name} href={here({ task: name })}>
                                            {name}
                                        </a>
                                    ))}
                                </div>
                            </Section>
                        )}
                        <Section title={t.options}>
                            <Definition
                                value={definition}
                                omit={["name", "action", "after", "params", "enabled", "description"]}
                            />
                        </Section>
                    </div>
                )}
            </Loaded>
        </Card>
    );
}

function ProcessPanel({ process, version }: { process: ProcessDetail; version: number }) {
    const isCurrent = version === process.version;
    const document = useResource<JsonObject>(
        isCurrent ? null : withQuery(processPath(process.process, "/document"), { version }),
        null,
    );
    return (
        <Card title={t.definition}>
            <Loaded resource={isCurrent ? { data: process.options } : document}>
                {(options) => (
                    <div class="process-options">
                        <Values title={t.params} values={options.params} />
                        <Section title={t.options}>
                            <Definition
                                value={options}
                                omit={["format", "process", "tasks", "schedule", "params", "description"]}
                            />
                        </Section>
                    </div>
                )}
            </Loaded>
        </Card>
    );
}

export function GraphTab({ process, onStart }: Props) {
    const task = useQuery().get("task");
    const version = useVersion(process);
    const graph = useResource<Graph>(withQuery(processPath(process.process, "/graph"), { version }), null);
    const disabled = new Set(graph.data?.tasks.filter(({ enabled }) => !enabled).map(({ task }) => task));
    const isCurrent = version === process.version;
    const show = (version: number) => navigate(here({ version: version === process.version ? null : version }));

    const title = (
        <span class="row">
            {t.versionTitle(version)}
            {isCurrent ? <Tag>{t.current}</Tag> : <Tag tone="warning">{t.superseded}</Tag>}
            {!task && <span class="process-hint muted">{t.selectTask}</span>}
        </span>
    );
    const actions = process.version > 1 && (
        <>
            <Button icon="left" label={t.previousVersion} disabled={version <= 1} onClick={() => show(version - 1)} />
            <Button
                icon="right"
                label={t.nextVersion}
                disabled={version >= process.version}
                onClick={() => show(version + 1)}
            />
            <Button disabled={isCurrent} onClick={() => show(process.version)}>
                {t.currentVersion}
            </Button>
        </>
    );
    return (
        <div class={task ? "process-split process-graph" : "stack process-graph"}>
            <Card flush title={title} actions={actions}>
                <Loaded resource={graph}>
                    {({ tasks }) => (
                        <Dag
                            tasks={tasks}
                            status={(name) => (disabled.has(name) ? { dimmed: true, note: t.taskDisabled } : undefined)}
                            isBesidePanel={Boolean(task)}
                            selected={task}
                            onSelect={select}
                        />
                    )}
                </Loaded>
            </Card>
            {task ? (
                <TaskPanel process={process} version={version} task={task} onStart={onStart} />
            ) : (
                <ProcessPanel process={process} version={version} />
            )}
        </div>
    );
}
