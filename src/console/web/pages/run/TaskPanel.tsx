// One task of the run: an attempt's facts and error, and then its log or another view.

import { processPath, withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import { hasFailed } from "../../api/states";
import type { Attempt, RunDetail, TaskDetail } from "../../api/types";
import { LinkButton } from "../../components/Button";
import { CodeBlock } from "../../components/CodeBlock";
import { Empty, Loaded, Notice } from "../../components/Feedback";
import { Icon } from "../../components/Icon";
import { Facts } from "../../components/Layout";
import { StateBadge } from "../../components/State";
import { Time } from "../../components/Values";
import { typeIcon, typeName } from "../../graph/taskTypes";
import { links } from "../../navigation/links";
import { here, useQuery } from "../../navigation/location";
import { formatNumber } from "../../text/format";
import { terms } from "../../text/terms";
import { AttemptPicker } from "./AttemptPicker";
import { TaskChildren } from "./ChildRuns";
import { Elapsed } from "./Elapsed";
import { LogView } from "./LogView";
import { type Operation, TaskOperations } from "./operations";
import { type Progress, isLive, useTaskAttempts } from "./progress";
import { t } from "./texts";
import { ValueList } from "./ValuesTab";
import { HoldChain } from "./Waiting";

function AttemptFacts({ attempt }: { attempt: Attempt }) {
    const { submit_time, start_time, end_time, worker, exit_code, row_count, app_id } = attempt;
    return (
        <Facts
            inline
            facts={[
                start_time
                    ? [terms.started, <Time time={start_time} />]
                    : [terms.submitted, <Time time={submit_time} />],
                [terms.ended, end_time && <Time time={end_time} />],
                [terms.duration, start_time && <Elapsed of={attempt} />],
                [t.worker, worker],
                [t.exitCode, exit_code],
                [t.rows, row_count !== null && formatNumber(row_count)],
                [t.applicationId, app_id],
            ]}
        />
    );
}

/** The error of a dependency or a sub-process names the run to look at next. */
function ErrorText({ attempt: { error, task_type } }: { attempt: Attempt }) {
    if (task_type !== "DEPENDENT" && task_type !== "SUB_PROCESS") return <pre>{error}</pre>;
    const parts = error!.split(/\b(run \d{1,15})\b/);
    return (
        <pre>
            {parts.map((part, index) =>
                index % 2 ? <a href={links.run(Number(part.slice("run ".length)))}>{part}</a> : part,
            )}
        </pre>
    );
}

/** A script or a query reads better as it was written than as a string of JSON. */
function Definition({ task: { description, definition } }: { task: TaskDetail }) {
    const { action } = definition;
    const fields = action && typeof action === "object" ? Object.entries(action) : [];
    return (
        <div class="run-view-body stack">
            {description && <p>{description}</p>}
            {fields.map(
                ([name, value]) =>
                    typeof value === "string" &&
                    (name === "script" || name === "query") && (
                        <CodeBlock key={name} text={value.replace(/^\n+/, "")} />
                    ),
            )}
            <CodeBlock text={JSON.stringify(definition, null, 2)} />
        </div>
    );
}

interface Props {
    run: RunDetail;
    progress: Progress;
    task: string;
    onOperate: (operation: Operation) => void;
}

export function TaskPanel({ run, progress, task, onOperate }: Props) {
    const query = useQuery();
    const history = useTaskAttempts(run, progress, task);
    const current = progress.current.get(task);
    const attempts = history.data ?? (current ? [current] : []);
    const wanted = query.get("attempt");
    const shown = attempts.find((item) => (wanted === null ? item.is_latest : String(item.attempt) === wanted));
    const type = (shown ?? progress.tasks.get(task))?.task_type;
    const holds = !shown?.end_time ? progress.holdsOf.get(task) : undefined;
    // Until a retry begins, the news is why there is one.
    const previous = shown && !shown.start_time && !shown.end_time ? attempts[attempts.indexOf(shown) - 1] : undefined;
    const isUnstarted = type && history.data && wanted === null;
    const state = holds ? "WAITING" : (shown?.state ?? (isUnstarted ? "NONE" : null));
    const outputs = Object.keys(shown?.outputs ?? {}).length;

    const views = [
        type === "SUB_PROCESS" && ("children" as const),
        "log" as const,
        outputs > 0 && ("outputs" as const),
        progress.tasks.has(task) && ("definition" as const),
    ].filter((id) => id !== false);
    const view = views.find((id) => id === query.get("view")) ?? views[0]!;
    const detail = useResource<TaskDetail>(
        view === "definition" || view === "children"
            ? withQuery(processPath(run.process, "/task"), { task, version: run.version })
            : null,
        null,
    );

    function absence(): string {
        if (wanted !== null) return t.noSuchAttempt(wanted);
        if (progress.graph.data && !progress.tasks.has(task)) return t.noSuchTask(run.version);
        if (progress.isLeftOut(task)) return t.leftOutLong;
        return isLive(run) ? t.notYet : t.notReached;
    }

    const isWide = query.has("wide");
    return (
        <section class="run-panel" aria-label={`${terms.task} ${task}`}>
            <header class="card-header row">
                {type && (
                    <span class="muted" title={typeName(type)}>
                        <Icon name={typeIcon(type)} />
                    </span>
                )}
                <h2 class="truncate" title={task}>
                    {task}
                </h2>
                {state && <StateBadge state={state} />}
                <div class="row push">
                    <TaskOperations run={run} progress={progress} task={task} onOperate={onOperate} />
                    <LinkButton
                        kind="quiet"
                        icon={isWide ? "right" : "fit"}
                        label={isWide ? t.narrow : t.widen}
                        href={here({ task, wide: isWide ? null : 1 })}
                    />
                </div>
            </header>
            {shown || holds ? (
                <div class="run-summary stack">
                    {shown && <AttemptFacts attempt={shown} />}
                    {shown?.error && (
                        <Notice tone={hasFailed(shown) ? "failure" : "neutral"}>
                            <ErrorText attempt={shown} />
                        </Notice>
                    )}
                    {previous?.error && (
                        <Notice tone="neutral">
                            <a href={here({ task, attempt: previous.attempt })}>{t.attemptNumber(previous.attempt)}</a>
                            <ErrorText attempt={previous} />
                        </Notice>
                    )}
                    {holds && <HoldChain holds={holds} run={run} shownTask={task} />}
                </div>
            ) : null}
            <div class="run-views">
                <nav class="tabs" aria-label={t.taskViews}>
                    {views.map((id) => (
                        <a key={id} href={here({ task, view: id })} aria-current={id === view ? "page" : undefined}>
                            {t.views[id]}
                        </a>
                    ))}
                </nav>
                {attempts.some((item) => item !== shown) && (
                    <div class="row">
                        <span class="muted small" aria-hidden="true">
                            {terms.attempt}
                        </span>
                        <AttemptPicker attempts={attempts} shown={shown} />
                    </div>
                )}
            </div>
            <div class="run-view">
                {view === "log" &&
                    (shown ? (
                        <LogView key={shown.attempt} attempt={shown} />
                    ) : (
                        <Loaded resource={history}>{() => <Empty>{absence()}</Empty>}</Loaded>
                    ))}
                {view === "outputs" && (
                    <div class="run-view-body">
                        <ValueList values={shown!.outputs!} />
                    </div>
                )}
                {view === "definition" && <Loaded resource={detail}>{(task) => <Definition task={task} />}</Loaded>}
                {view === "children" && (
                    <Loaded resource={detail}>{(task) => <TaskChildren run={run} task={task} />}</Loaded>
                )}
            </div>
        </section>
    );
}
