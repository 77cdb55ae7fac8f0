// What went into a run and what came out of its tasks.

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

function isEmpty(values: JsonObject | null): boolean {
    return Object.keys(values ?? {}).length === 0;
}

export function ValuesTab({ run, progress }: { run: RunDetail; progress: Progress }) {
    const producers = [...progress.current.values()].filter(({ outputs }) => !isEmpty(outputs));
    return (
        <div class="run-values">
            <Card title={t.parameters}>
                {isEmpty(run.params) ? <Empty>{t.noParameters}</Empty> : <ValueList values={run.params} />}
            </Card>
            <Card title={t.views.outputs} flush>
                <Loaded resource={progress.attempts}>
                    {() =>
                        producers.length === 0 ? (
                            <div class="card-body">
                                <Empty>{t.noOutputs}</Empty>
                            </div>
                        ) : (
                            producers.map(({ task, outputs }) => (
                                <section key={task} class="run-outputs">
                                    <h3>
                                        <a href={links.run(run.run_id, { task })}>{task}</a>
                                    </h3>
                                    <ValueList values={outputs!} />
                                </section>
                            ))
                        )
                    }
                </Loaded>
            </Card>
        </div>
    );
}
