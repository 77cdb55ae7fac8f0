// The run's DAG with its states, beside the panel of the chosen task.

import type { ComponentChildren } from "preact";
import { Empty, ErrorNotice, Loaded, Notice } from "../../components/Feedback";
import { Legend } from "../../components/State";
import { Dag } from "../../graph/Dag";
import type { NodeStatus } from "../../graph/DagNode";
import { here, navigate, useQuery } from "../../navigation/location";
import { formatDuration, formatNumber } from "../../text/format";
import { stateNames } from "../../text/terms";
import { secondsOf } from "./Elapsed";
import { MAX_ATTEMPTS, type Progress } from "./progress";
import { reasonName } from "./reasons";
import { t } from "./texts";

function statusOf(task: string, progress: Progress): NodeStatus {
    const attempt = progress.current.get(task);
    const hold = progress.holdsOf.get(task)?.[0];

    if (hold) return { state: "WAITING", note: reasonName(hold) };
    if (!attempt && progress.isLeftOut(task)) return { dimmed: true, note: t.leftOut };
    if (!attempt && !progress.tasks.get(task)?.enabled) return { state: "NONE", dimmed: true, note: t.taskDisabled };
    if (!attempt) return { state: "NONE" };

    const seconds = secondsOf(attempt, Date.now());
    const note = seconds === null ? stateNames[attempt.state] : formatDuration(seconds);
    return { state: attempt.state, note: attempt.attempt > 1 ? `${note} · ${t.attemptNumber(attempt.attempt)}` : note };
}

interface Props {
    progress: Progress;
    task: string | null;
    onReadPanel: () => void;
    /** The panel. */
    children: ComponentChildren;
}

export function GraphTab({ progress, task, onReadPanel, children }: Props) {
    const { graph, attempts } = progress;
    const isWide = useQuery().has("wide") && task !== null;
    const statuses = new Map([...progress.tasks.keys()].map((task) => [task, statusOf(task, progress)]));
    const states = new Set([...statuses.values()].flatMap(({ state }) => state ?? []).sort());

    return (
        <>
            {attempts.error && !attempts.data && <ErrorNotice error={attempts.error} />}
            {attempts.data?.next && <Notice tone="neutral">{t.onlyFirst(formatNumber(MAX_ATTEMPTS))}</Notice>}
            <div class={`run-workspace ${isWide ? "is-wide" : ""}`}>
                {!isWide && (
                    <section class="card run-graph">
                        <Loaded resource={graph}>
                            {({ tasks }) => (
                                <>
                                    <Dag
                                        tasks={tasks}
                                        status={(task) => attempts.data && statuses.get(task)}
                                        isBesidePanel
                                        selected={task}
                                        onSelect={(task) =>
                                            navigate(here({ task, attempt: null, view: null }), { replace: true })
                                        }
                                    />
                                    <Legend states={states} />
                                </>
                            )}
                        </Loaded>
                    </section>
                )}
                <div class="card run-side" onPointerDown={onReadPanel} onWheel={onReadPanel} onFocusIn={onReadPanel}>
                    {children || (progress.isKnown && <Empty>{t.noAttempts}</Empty>)}
                </div>
            </div>
        </>
    );
}
