// Starts a run of a process, and goes to it.

import { useState } from "preact/hooks";
import { processPath, withQuery } from "../api/client";
import { useResource } from "../api/resource";
import type { Graph, Instant, JsonObject, ProcessDetail, Started } from "../api/types";
import { Loaded } from "../components/Feedback";
import { Checkbox, SelectField, TextField } from "../components/Field";
import { links } from "../navigation/links";
import { navigate } from "../navigation/location";
import { formatTime } from "../text/format";
import { terms } from "../text/terms";
import { OperationDialog } from "./OperationDialog";
import { ParamsField } from "./ParamsField";
import { t } from "./startTexts";
import { type Scope, TasksField } from "./TasksField";

const PRIORITIES = ["highest", "high", "medium", "low", "lowest"] as const;

/** What the form opens with. */
export interface StartPreset {
    scheduleTime?: Instant;
    tasks?: string[];
    scope?: Scope;
}

export function StartDialog({
    process,
    preset,
    onClose,
}: {
    process: ProcessDetail;
    preset: StartPreset;
    onClose: () => void;
}) {
    const graph = useResource<Graph>(
        withQuery(processPath(process.process, "/graph"), { version: process.version }),
        null,
    );
    const presetTime = preset.scheduleTime ? formatTime(preset.scheduleTime, process.time_zone).replace(" ", "T") : "";
    const [time, setTime] = useState(presetTime);
    const [params, setParams] = useState<JsonObject | null>({});
    const [part, setPart] = useState({ tasks: preset.tasks ?? [], scope: preset.scope ?? "only" });
    const [priority, setPriority] = useState("");
    const [isDry, setDry] = useState(false);

    const body = params && {
        process: process.process,
        // The preset keeps its offset, since a clock shows some times twice a year.
        ...(time && { schedule_time: time === presetTime ? preset.scheduleTime : time }),
        ...(Object.keys(params).length > 0 && { params }),
        ...(part.tasks.length > 0 && { tasks: part.tasks, ...(part.scope !== "only" && { scope: part.scope }) }),
        ...(priority && { priority }),
        ...(isDry && { dry_run: true }),
    };
    return (
        <OperationDialog<Started>
            title={t.startTitle(process.process)}
            confirm={t.start}
            path="runs"
            body={body}
            onDone={({ run_id }) => navigate(links.run(run_id))}
            onClose={onClose}
        >
            <div class="start-pair">
                <TextField
                    type="datetime-local"
                    name="schedule_time"
                    step={1}
                    max="9999-12-31T23:59:59"
                    label={t.timeIn(process.time_zone)}
                    hint={t.timeHint}
                    value={time}
                    onChange={setTime}
                />
                <SelectField<string>
                    name="priority"
                    label={t.priority}
                    value={priority}
                    options={[["", t.ownPriority], ...PRIORITIES.map((word): [string, string] => [word, t[word]])]}
                    onChange={setPriority}
                />
            </div>
            <ParamsField declared={process.params} onChange={setParams} />
            <Loaded resource={graph}>
                {({ tasks }) => (
                    <TasksField
                        tasks={tasks}
                        value={part.tasks}
                        scope={part.scope}
                        onChange={(tasks, scope) => setPart({ tasks, scope })}
                    />
                )}
            </Loaded>
            <Checkbox name="dry_run" label={terms.dryRun} hint={t.dryRunHint} value={isDry} onChange={setDry} />
        </OperationDialog>
    );
}
