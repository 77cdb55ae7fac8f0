// The plan and the SQL of the form as it is now, and the button that starts exactly that.

import { useState } from "preact/hooks";
import { usePreview } from "../../api/preview";
import type { BackfillStarted, Done, Plan } from "../../api/types";
import { Button } from "../../components/Button";
import { CodeBlock } from "../../components/CodeBlock";
import { Empty, ErrorNotice } from "../../components/Feedback";
import { Card } from "../../components/Layout";
import { links } from "../../navigation/links";
import { navigate } from "../../navigation/location";
import { OperationDialog } from "../../operations/OperationDialog";
import { terms } from "../../text/terms";
import { PlanView } from "./PlanView";
import { t } from "./texts";

/** While the body is null, `gap` says what the form lacks. */
export function PlanCard({ body, gap }: { body: object | null; gap: string | null }) {
    const plan = usePreview<Plan>("backfills/plan", body);
    const statement = usePreview<Done>("backfills?preview=true", body);
    // The dialog keeps what it opened with, even if the URL changes behind it.
    const [starting, setStarting] = useState<{ body: object | null; summary: string }>();

    const error = plan.error ?? statement.error;
    const summary = plan.data ? t.planned(plan.data.total, plan.data.processes.length) : "";
    const canStart = Boolean(plan.data?.total && statement.data);
    const start = (
        <Button kind="primary" icon="play" disabled={!canStart} onClick={() => setStarting({ body, summary })}>
            {t.start}
        </Button>
    );

    return (
        <Card title={t.plan} actions={start}>
            <div class="stack">
                <div role="status" hidden={Boolean(error)}>
                    {plan.data ? <p class="plan-total">{summary}</p> : <Empty>{gap ?? t.planning}</Empty>}
                </div>
                {error && <ErrorNotice error={error} />}
                {plan.data && <PlanView plan={plan.data} />}
                {plan.data && statement.data && (
                    <div class="field">
                        <span class="field-label">{terms.sql}</span>
                        <CodeBlock text={statement.data.sql} />
                    </div>
                )}
            </div>
            {starting && (
                <OperationDialog<BackfillStarted>
                    title={t.start}
                    confirm={t.confirm}
                    path="backfills"
                    body={starting.body}
                    onDone={({ backfill_id }) => navigate(links.backfill(backfill_id))}
                    onClose={() => setStarting(undefined)}
                >
                    <p>{t.startEffect(starting.summary)}</p>
                </OperationDialog>
            )}
        </Card>
    );
}
