// Pausing, resuming, retrying and stopping a backfill.

import { useState } from "preact/hooks";
import type { Backfill } from "../../api/types";
import { Button } from "../../components/Button";
import { Checkbox } from "../../components/Field";
import { OperationDialog } from "../../operations/OperationDialog";
import { t } from "./texts";

export type Verb = "pause" | "resume" | "retry" | "stop";

export function SteeringButtons({ backfill, onChoose }: { backfill: Backfill; onChoose: (verb: Verb) => void }) {
    const { state, level, failed, stopped } = backfill;
    if (level === "read") return <span class="muted">{t.readOnly}</span>;
    return (
        <>
            {state === "RUNNING" && (
                <Button icon="pause" onClick={() => onChoose("pause")}>
                    {t.verbs.pause}
                </Button>
            )}
            {(state === "PAUSED" || state === "STOPPED") && (
                <Button kind="primary" icon="play" onClick={() => onChoose("resume")}>
                    {t.verbs.resume}
                </Button>
            )}
            {failed + stopped > 0 && (
                <Button kind={state === "FAILURE" ? "primary" : "plain"} icon="retry" onClick={() => onChoose("retry")}>
                    {t.verbs.retry}
                </Button>
            )}
            {(state === "RUNNING" || state === "PAUSED") && (
                <Button icon="stop" onClick={() => onChoose("stop")}>
                    {t.verbs.stop}
                </Button>
            )}
        </>
    );
}

export function SteeringDialog({ backfillId, verb, onClose }: { backfillId: number; verb: Verb; onClose: () => void }) {
    const [latestVersion, setLatestVersion] = useState(false);
    return (
        <OperationDialog
            title={t.steerTitle(t.verbs[verb], backfillId)}
            confirm={t.verbs[verb]}
            danger={verb === "stop"}
            path={`backfills/${backfillId}/${verb}`}
            body={latestVersion ? { latest_version: true } : {}}
            onClose={onClose}
        >
            <p>{t.effects[verb]}</p>
            {(verb === "resume" || verb === "retry") && (
                <Checkbox
                    name="latest_version"
                    label={t.latestVersion}
                    hint={t.latestVersionHint}
                    value={latestVersion}
                    onChange={setLatestVersion}
                />
            )}
        </OperationDialog>
    );
}
