// A new backfill: its form, and beside it the plan, which follows the form.

import { useState } from "preact/hooks";
import { processPath } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Graph, JsonObject, ProcessDetail } from "../../api/types";
import { ErrorNotice } from "../../components/Feedback";
import { Card, PageHeader } from "../../components/Layout";
import { ProcessPicker } from "../../components/ProcessPicker";
import { links } from "../../navigation/links";
import { useQuery } from "../../navigation/location";
import { ParamsField } from "../../operations/ParamsField";
import { type Scope, TasksField } from "../../operations/TasksField";
import { terms } from "../../text/terms";
import { argumentsOf, changeForm, findGap, readForm } from "./form";
import { DayFields, OptionFields } from "./FormFields";
import { PlanCard } from "./PlanCard";
import { t } from "./texts";
import "./form.css";

/** What is chosen for one process only. It stays out of the URL, since a parameter may be long or confidential. */
interface Details {
    process: string;
    tasks: string[];
    scope: Scope;
    /** Null while one is invalid. */
    params: JsonObject | null;
}

function useDetails(process: string): [Details, (changes: Partial<Details>) => void] {
    const blank: Details = { process, tasks: [], scope: "only", params: {} };
    const [saved, save] = useState(blank);
    if (saved.process !== process) save(blank);
    const details = saved.process === process ? saved : blank;
    return [details, (changes) => save({ ...details, ...changes })];
}

function detailArguments({ tasks, scope, params }: Details): object {
    return {
        ...(tasks.length > 0 && { tasks }),
        ...(tasks.length > 0 && scope !== "only" && { scope }),
        ...(Object.keys(params ?? {}).length > 0 && { params }),
    };
}

function Cadence({ schedule }: ProcessDetail) {
    return (
        <p class="muted small">
            {schedule ? (
                <>
                    {t.cronHint} <code>{schedule.cron}</code>
                </>
            ) : (
                t.midnightHint
            )}
        </p>
    );
}

export function NewBackfillPage() {
    const form = readForm(useQuery());
    const [details, changeDetails] = useDetails(form.process);
    const process = useResource<ProcessDetail>(form.process ? processPath(form.process) : null, null);
    const graph = useResource<Graph>(process.data ? processPath(form.process, "/graph") : null, null);
    const gap =
        process.error?.status === 404
            ? t.chooseProcess
            : (findGap(form) ?? (details.params === null ? t.badParams : null));

    return (
        <>
            <PageHeader title={t.newBackfill} crumbs={[{ label: terms.backfills, href: links.backfills() }]} />
            <div class="backfill-new">
                <Card title={t.settings}>
                    <div class="stack">
                        <div class="backfill-group">
                            <ProcessPicker value={form.process} onChange={(process) => changeForm({ process })} />
                            {process.data && <Cadence {...process.data} />}
                            {process.error && <ErrorNotice error={process.error} />}
                        </div>
                        <DayFields form={form} zone={process.data?.time_zone} />
                        <hr />
                        <OptionFields form={form} />
                        {process.data && graph.data && (
                            <>
                                <hr />
                                <TasksField
                                    tasks={graph.data.tasks}
                                    value={details.tasks}
                                    scope={details.scope}
                                    onChange={(tasks, scope) => changeDetails({ tasks, scope })}
                                />
                                <ParamsField
                                    declared={process.data.params}
                                    onChange={(params) => changeDetails({ params })}
                                />
                            </>
                        )}
                        {graph.error && <ErrorNotice error={graph.error} />}
                    </div>
                </Card>
                <PlanCard body={gap ? null : { ...argumentsOf(form), ...detailArguments(details) }} gap={gap} />
            </div>
        </>
    );
}
