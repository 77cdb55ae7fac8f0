// The list of runs, from which many can be retried at once.

import { useState } from "preact/hooks";
import { withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Page, Run } from "../../api/types";
import { Button } from "../../components/Button";
import { Loaded } from "../../components/Feedback";
import { Checkbox } from "../../components/Field";
import { Card, PageHeader } from "../../components/Layout";
import { RunsTable } from "../../components/RunsTable";
import { Pager, type TableColumn } from "../../components/Table";
import { useQuery } from "../../navigation/location";
import { OperationDialog } from "../../operations/OperationDialog";
import { terms } from "../../text/terms";
import { FILTERS, RunFilters } from "./RunFilters";
import { t } from "./texts";

function RetryDialog({ runIds, onDone, onClose }: { runIds: number[]; onDone: () => void; onClose: () => void }) {
    const [latestVersion, setLatestVersion] = useState(false);
    return (
        <OperationDialog
            title={t.retryTitle(runIds.length)}
            confirm={t.retry}
            path="runs/retry"
            body={{ run_ids: runIds, ...(latestVersion && { latest_version: true }) }}
            onDone={onDone}
            onClose={onClose}
        >
            <p>{t.retryEffect}</p>
            <Checkbox label={t.latestVersion} value={latestVersion} onChange={setLatestVersion} />
        </OperationDialog>
    );
}

function checkboxes(eligible: number[], chosen: number[], choose: (runIds: number[]) => void): TableColumn<Run> {
    const isAll = chosen.length === eligible.length;
    return {
        kind: "narrow",
        header: (
            <input
                type="checkbox"
                aria-label={t.selectAll}
                title={t.selectAll}
                checked={isAll}
                indeterminate={!isAll && chosen.length > 0}
                onChange={() => choose(isAll ? [] : eligible)}
            />
        ),
        cell: ({ run_id }) =>
            eligible.includes(run_id) && (
                <input
                    type="checkbox"
                    aria-label={t.select(run_id)}
                    checked={chosen.includes(run_id)}
                    onChange={(event) =>
                        choose(event.currentTarget.checked ? [...chosen, run_id] : chosen.filter((id) => id !== run_id))
                    }
                />
            ),
    };
}

export function RunsPage() {
    const query = useQuery();
    const page = useResource<Page<Run>>(
        withQuery("runs", Object.fromEntries([...FILTERS, "after"].map((name) => [name, query.get(name)]))),
    );
    const [ticked, setTicked] = useState<number[]>([]);
    // The dialog keeps the runs that it opened with, whatever the list does behind it.
    const [retrying, setRetrying] = useState<number[] | null>(null);

    // Only what is on show, and that the visitor can still retry, counts as chosen.
    const eligible = (page.data?.items ?? [])
        .filter(({ state, level }) => level !== "read" && (state === "FAILURE" || state === "STOPPED"))
        .map(({ run_id }) => run_id);
    const chosen = eligible.filter((runId) => ticked.includes(runId));

    return (
        <>
            <PageHeader
                title={terms.runs}
                actions={
                    <Button
                        kind={chosen.length ? "primary" : "plain"}
                        icon="retry"
                        disabled={!chosen.length}
                        onClick={() => setRetrying(chosen)}
                    >
                        {t.retrySelected(chosen.length)}
                    </Button>
                }
            />
            <RunFilters />
            <Card flush>
                <Loaded resource={page}>
                    {({ items, next }) => (
                        <>
                            <RunsTable
                                runs={items}
                                leading={eligible.length > 0 && checkboxes(eligible, chosen, setTicked)}
                                isSelected={({ run_id }) => chosen.includes(run_id)}
                                empty={FILTERS.some((name) => query.has(name)) ? t.noMatch : undefined}
                            />
                            <Pager next={next} />
                        </>
                    )}
                </Loaded>
            </Card>
            {retrying && (
                <RetryDialog runIds={retrying} onDone={() => setTicked([])} onClose={() => setRetrying(null)} />
            )}
        </>
    );
}
