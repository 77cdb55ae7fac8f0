// The operations on a run. Those that its state refuses (docs/states.md) are not offered.

import { useState } from "preact/hooks";
import { processPath, withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import { hasFailed } from "../../api/states";
import type { Attempt, Graph, RunDetail, RunState } from "../../api/types";
import { Button } from "../../components/Button";
import { Loaded } from "../../components/Feedback";
import { Checkbox } from "../../components/Field";
import { OperationDialog } from "../../operations/OperationDialog";
import { type Scope, TasksField } from "../../operations/TasksField";
import { t } from "./operationTexts";
import { type Progress, onlyWaits } from "./progress";

export type Operation =
    | { kind: "pause" | "resume" | "stop" | "retry"; task?: undefined }
    | { kind: "rerun"; task?: string }
    | { kind: "force-success"; task: string };

const ACCEPTED_IN: Record<Operation["kind"], RunState[]> = {
    pause: ["SUBMITTED", "SERIAL_WAIT", "RUNNING"],
    resume: ["PAUSING", "PAUSED"],
    stop: ["SUBMITTED", "SERIAL_WAIT", "RUNNING", "PAUSING", "PAUSED"],
    retry: ["RUNNING", "PAUSED", "STOPPING", "STOPPED", "FAILURE"],
    rerun: ["RUNNING", "PAUSED", "STOPPED", "FAILURE", "SUCCESS"],
    "force-success": ["SUBMITTED", "SERIAL_WAIT", "RUNNING", "PAUSING", "PAUSED", "STOPPED", "FAILURE"],
};

function accepts(run: RunDetail, kind: Operation["kind"]): boolean {
    return run.level !== "read" && ACCEPTED_IN[kind].includes(run.state);
}

function isBroken(attempt: Attempt): boolean {
    return hasFailed(attempt) || attempt.state === "KILLED";
}

interface Props {
    run: RunDetail;
    progress: Progress;
    onOperate: (operation: Operation) => void;
}

export function RunOperations({ run, progress, onOperate }: Props) {
    const attempts = [...progress.current.values()];
    const goesOn = run.state === "RUNNING" || run.state === "PAUSED";
    const offers = [
        { kind: "retry", icon: "retry", isMain: run.state !== "PAUSED", isUseful: !goesOn || attempts.some(isBroken) },
        { kind: "resume", icon: "play", isMain: true, isUseful: true },
        {
            kind: "rerun",
            icon: "rewind",
            isMain: false,
            isUseful: !goesOn || attempts.some(({ end_time }) => end_time),
        },
        { kind: "pause", icon: "pause", isMain: false, isUseful: true },
        { kind: "stop", icon: "stop", isMain: false, isUseful: true },
    ] as const;
    return (
        <>
            {offers
                .filter(({ kind, isUseful }) => isUseful && accepts(run, kind))
                .map(({ kind, icon, isMain }) => (
                    <Button
                        key={kind}
                        kind={isMain ? "primary" : "plain"}
                        icon={icon}
                        onClick={() => onOperate({ kind })}
                    >
                        {t.verbs[kind]}
                    </Button>
                ))}
        </>
    );
}

export function TaskOperations({ run, progress, task, onOperate }: Props & { task: string }) {
    const attempt = progress.current.get(task);
    if (!attempt || !progress.tasks.has(task)) return null;
    const isForcible =
        isBroken(attempt) ||
        progress.holdsOf.get(task)?.[0]?.reason === "retry" ||
        (attempt.state === "RUNNING" && onlyWaits(attempt));
    return (
        <>
            {attempt.end_time && accepts(run, "rerun") && (
                <Button icon="rewind" onClick={() => onOperate({ kind: "rerun", task })}>
                    {t.rerunTask}
                </Button>
            )}
            {isForcible && accepts(run, "force-success") && (
                <Button icon="check" onClick={() => onOperate({ kind: "force-success", task })}>
                    {t.verbs["force-success"]}
                </Button>
            )}
        </>
    );
}

export function RunDialog({
    run,
    operation: { kind, task },
    onClose,
}: {
    run: RunDetail;
    operation: Operation;
    onClose: () => void;
}) {
    const [isLatest, setLatest] = useState(false);
    const [tasks, setTasks] = useState(task === undefined ? [] : [task]);
    const [scope, setScope] = useState<Scope>("downstream");
    const version = isLatest ? run.current_version : run.version;
    const graph = useResource<Graph>(
        kind === "rerun" ? withQuery(processPath(run.process, "/graph"), { version }) : null,
        null,
    );

    const included = run.tasks && new Set(run.tasks);

    const body = {
        ...(kind === "force-success" && { task }),
        ...(kind === "rerun" && tasks.length > 0 && { tasks, ...(scope !== "downstream" && { scope }) }),
        ...(isLatest && { latest_version: true }),
    };
    const isStill = run.state === "STOPPED" || run.state === "PAUSED" || run.state === "PAUSING";
    return (
        <OperationDialog
            title={kind === "force-success" ? t.forceTitle(task) : t.title(t.verbs[kind], run.run_id)}
            confirm={t.verbs[kind]}
            danger={kind === "stop"}
            path={`runs/${run.run_id}/${kind}`}
            body={body}
            onClose={onClose}
        >
            <p>{kind === "force-success" && isStill ? t.forceWhileStill : t.effects[kind]}</p>
            {kind === "rerun" && (
                <Loaded resource={graph}>
                    {(graph) => (
                        <TasksField
                            tasks={included ? graph.tasks.filter(({ task }) => included.has(task)) : graph.tasks}
                            value={tasks}
                            scope={scope}
                            onChange={(tasks, scope) => {
                                setTasks(tasks);
                                setScope(scope);
                            }}
                        />
                    )}
                </Loaded>
            )}
            {(kind === "retry" || kind === "rerun") && run.current_version !== run.version && (
                <Checkbox
                    label={t.latestVersion(run.current_version)}
                    hint={t.latestHint(run.version)}
                    value={isLatest}
                    onChange={setLatest}
                />
            )}
        </OperationDialog>
    );
}
