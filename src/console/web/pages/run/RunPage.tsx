// One run: what became of it, what holds it up, and what can be done about it.

import { useState } from "preact/hooks";
import type { RunDetail } from "../../api/types";
import { Loaded } from "../../components/Feedback";
import { PageHeader, Tabs } from "../../components/Layout";
import { links } from "../../navigation/links";
import { useQuery } from "../../navigation/location";
import { terms } from "../../text/terms";
import { AttemptsTab } from "./AttemptsTab";
import { useChosenTask } from "./choice";
import { ChildRuns } from "./ChildRuns";
import { GraphTab } from "./GraphTab";
import { type Operation, RunDialog, RunOperations } from "./operations";
import { useProgress, useRun } from "./progress";
import { RunError, RunHeader } from "./RunHeader";
import { TaskPanel } from "./TaskPanel";
import { t } from "./texts";
import { TimelineTab } from "./TimelineTab";
import { ValuesTab } from "./ValuesTab";
import { WaitingNotice } from "./Waiting";
import "./run.css";

const TABS = ["graph", "timeline", "attempts", "values", "children"] as const;

function RunView({ run, onOperate }: { run: RunDetail; onOperate: (operation: Operation) => void }) {
    const query = useQuery();
    const progress = useProgress(run);
    const chosen = useChosenTask(run, progress, query.get("task"));
    const tab = TABS.find((id) => id === query.get("tab")) ?? "graph";
    const shownTask = tab === "graph" ? chosen.task : null;

    const mayHaveChildren = [...progress.tasks.values()].some(({ task_type }) => task_type === "SUB_PROCESS");
    const selection = { task: query.get("task"), attempt: Number(query.get("attempt")) || undefined };
    const tabs = TABS.filter((id) => id !== "children" || mayHaveChildren || id === tab).map((id) => ({
        id,
        label: t.tabs[id],
        href: links.run(run.run_id, { tab: id === "graph" ? undefined : id, ...selection }),
    }));

    return (
        <div class="run-page stack">
            <RunHeader run={run} actions={<RunOperations run={run} progress={progress} onOperate={onOperate} />} />
            <RunError run={run} progress={progress} shownTask={shownTask} />
            <WaitingNotice run={run} progress={progress} shownTask={shownTask} />
            <Tabs tabs={tabs} current={tab} />
            {tab === "graph" && (
                <GraphTab progress={progress} task={chosen.task} onReadPanel={chosen.keep}>
                    {chosen.task !== null && (
                        <TaskPanel
                            key={chosen.task}
                            run={run}
                            progress={progress}
                            task={chosen.task}
                            onOperate={onOperate}
                        />
                    )}
                </GraphTab>
            )}
            {tab === "timeline" && <TimelineTab run={run} />}
            {tab === "attempts" && <AttemptsTab run={run} />}
            {tab === "values" && <ValuesTab run={run} progress={progress} />}
            {tab === "children" && <ChildRuns run={run} />}
        </div>
    );
}

export function RunPage({ runId }: { runId: number }) {
    const run = useRun(runId);
    // The dialog keeps the run as it was when it opened, whatever becomes of it meanwhile.
    const [open, setOpen] = useState<{ run: RunDetail; operation: Operation } | null>(null);
    return (
        <>
            {!run.data && (
                <PageHeader title={`${terms.run} #${runId}`} crumbs={[{ label: terms.runs, href: links.runs() }]} />
            )}
            <Loaded resource={run}>
                {(run) => <RunView run={run} onOperate={(operation) => setOpen({ run, operation })} />}
            </Loaded>
            {open && <RunDialog {...open} onClose={() => setOpen(null)} />}
        </>
    );
}
