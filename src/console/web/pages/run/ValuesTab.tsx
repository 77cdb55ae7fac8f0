// What went into a run and what came out of its tasks.

import type { ComponentChildren } from "preact";
import { processPath, withQuery } from "../../api/client";
import { isEmpty } from "../../api/json";
import { useResource } from "../../api/resource";
import type { JsonObject, RunDetail } from "../../api/types";
import { Empty, Loaded } from "../../components/Feedback";
import { Card } from "../../components/Layout";
import { links } from "../../navigation/links";
import type { Progress } from "./progress";
import { t } from "./texts";

/** As JSON, so that 1 and "1" differ. */
export function ValueList({ values }: { values: JsonObject }) {
    return (
        <dl class="facts run-value-list">
            {Object.entries(values).map(([name, value]) => (
                <div key={name}>
                    <dt>
                        <code>{name}</code>
                    </dt>
                    <dd>
                        <pre>{JSON.stringify(value, null, 2)}</pre>
                    </dd>
                </div>
            ))}
        </dl>
    );
}

function Group({ title, values }: { title: ComponentChildren; values: JsonObject }) {
    return isEmpty(values) ? null : (
        <section class="run-value-group">
            <h3>{title}</h3>
            <ValueList values={values} />
        </section>
    );
}

function Parameters({ run }: { run: RunDetail }) {
    const document = useResource<{ params: JsonObject }>(
        withQuery(processPath(run.process, "/document"), { version: run.version }),
        null,
    );
    return (
        <Card title={t.parameters} flush>
            <Loaded resource={document}>
                {({ params }) => {
                    const defaults = Object.fromEntries(
                        Object.entries(params).filter(([name]) => !Object.hasOwn(run.params, name)),
                    );
                    if (isEmpty(run.params) && isEmpty(defaults)) return <Empty>{t.noParameters}</Empty>;
                    return (
                        <>
                            <Group title={t.givenAtStart} values={run.params} />
                            <Group title={t.defaultsOf(run.version)} values={defaults} />
                        </>
                    );
                }}
            </Loaded>
        </Card>
    );
}

export function ValuesTab({ run, progress }: { run: RunDetail; progress: Progress }) {
    const producers = [...progress.current.values()].filter(({ outputs }) => !isEmpty(outputs));
    return (
        <div class="run-values">
            <Parameters run={run} />
            <Card title={t.views.outputs} flush>
                <Loaded resource={progress.attempts}>
                    {() =>
                        producers.length === 0 ? (
                            <Empty>{t.noOutputs}</Empty>
                        ) : (
                            producers.map(({ task, outputs }) => (
                                <Group
                                    key={task}
                                    title={<a href={links.run(run.run_id, { task })}>{task}</a>}
                                    values={outputs!}
                                />
                            ))
                        )
                    }
                </Loaded>
            </Card>
        </div>
    );
}
