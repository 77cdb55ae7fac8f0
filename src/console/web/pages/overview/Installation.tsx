// The workers, and the checks of the installation's health.

import { useResource } from "../../api/resource";
import type { Check, Page, Worker } from "../../api/types";
import { Loaded } from "../../components/Feedback";
import { Card } from "../../components/Layout";
import { StateBadge, StateGlyph } from "../../components/State";
import { Table } from "../../components/Table";
import { Clipped } from "../../components/Values";
import { terms } from "../../text/terms";
import { t } from "./texts";

const HEALTH_POLL_MS = 30_000;
const WORKER_LOOKS = { UP: "SUCCESS", DRAINING: "PAUSING", DOWN: "LOST" } as const;

export function Workers() {
    const workers = useResource<Page<Worker>>("workers");
    return (
        <Card title={t.workers} flush>
            <Loaded resource={workers}>
                {({ items }) => (
                    <Table
                        label={t.workers}
                        rows={items}
                        rowKey={(worker) => worker.name}
                        empty={t.noWorkers}
                        columns={[
                            {
                                header: t.worker,
                                kind: "fill",
                                cell: (worker) => (
                                    <>
                                        <Clipped text={worker.name} />
                                        <span class="muted small">
                                            <Clipped text={worker.detail ?? worker.address} />
                                        </span>
                                    </>
                                ),
                            },
                            { header: t.groups, cell: (worker) => <Clipped text={worker.groups.join(", ")} /> },
                            {
                                header: terms.state,
                                cell: ({ state }) => (
                                    <StateBadge state={WORKER_LOOKS[state]} label={t.workerStates[state]} />
                                ),
                            },
                            {
                                header: t.slots,
                                kind: "number",
                                cell: (worker) => `${worker.running} / ${worker.slots ?? "–"}`,
                            },
                        ]}
                    />
                )}
            </Loaded>
        </Card>
    );
}

function CheckLine({ name, ok, detail }: Check) {
    return (
        <div class="health-check">
            <span role="img" aria-label={ok === null ? t.unchecked : ok ? t.passes : t.fails}>
                <StateGlyph state={ok === null ? "NONE" : ok ? "SUCCESS" : "FAILURE"} size={14} decorative />
            </span>
            <div>
                <span class="strong">{t.checks.get(name) ?? name}</span> <span class="muted">{detail}</span>
            </div>
        </div>
    );
}

/** A check that fails is always on show; the rest are folded away. */
function Checks({ checks }: { checks: Check[] }) {
    const count = (ok: boolean | null) => checks.filter((check) => check.ok === ok).length;
    return (
        <div class="health">
            {checks
                .filter(({ ok }) => ok === false)
                .map((check) => (
                    <CheckLine {...check} />
                ))}
            <details>
                <summary>
                    {t.passing(count(true))}
                    {count(null) > 0 && t.notChecked(count(null))}
                </summary>
                {checks
                    .filter(({ ok }) => ok !== false)
                    .map((check) => (
                        <CheckLine {...check} />
                    ))}
            </details>
        </div>
    );
}

export function Health() {
    const health = useResource<Page<Check>>("health", HEALTH_POLL_MS);
    return (
        <Card title={t.health} flush>
            <Loaded resource={health}>{({ items }) => <Checks checks={items} />}</Loaded>
        </Card>
    );
}
