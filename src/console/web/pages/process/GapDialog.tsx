// The ways to fill a gap in a process's history.

import { useState } from "preact/hooks";
import { processPath } from "../../api/client";
import type { Column, Instant, ProcessDetail } from "../../api/types";
import { Button, LinkButton } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import { Notice } from "../../components/Feedback";
import { links } from "../../navigation/links";
import { OperationDialog } from "../../operations/OperationDialog";
import { dayOf, formatScheduleTime } from "../../text/format";
import { terms } from "../../text/terms";
import { refusal } from "./refusal";
import { t } from "./texts";

export interface Gap {
    column: Column;
    /** Of the unbroken stretch of gaps around it. */
    first: Instant;
    last: Instant;
}

export function gapAt(columns: Column[], index: number): Gap {
    let [first, last] = [index, index];
    while (columns[first - 1]?.gap) first--;
    while (columns[last + 1]?.gap) last++;
    return { column: columns[index]!, first: columns[first]!.schedule_time, last: columns[last]!.schedule_time };
}

interface GapProps {
    process: ProcessDetail;
    gap: Gap;
    onStart: (scheduleTime: Instant) => void;
    onClose: () => void;
}

export function GapDialog({ process, gap, onStart, onClose }: GapProps) {
    const [isMarking, setMarking] = useState(false);
    const { schedule_time } = gap.column;
    const time = formatScheduleTime(schedule_time, process.time_zone);
    const [first_day, last_day] = [dayOf(gap.first, process.time_zone), dayOf(gap.last, process.time_zone)];
    const reason = refusal(process);

    function start() {
        onClose();
        onStart(schedule_time);
    }

    if (isMarking)
        return (
            <OperationDialog
                title={t.markTitle(time)}
                confirm={t.mark}
                path={processPath(process.process, "/mark-success")}
                body={{ schedule_time }}
                onClose={onClose}
            >
                <p>{t.markEffect}</p>
            </OperationDialog>
        );
    return (
        <Dialog title={t.gapTitle(time)} onClose={onClose} buttons={<Button onClick={onClose}>{terms.close}</Button>}>
            <p>{gap.column.gap === "skipped" ? t.skippedCause : t.missingCause}</p>
            {reason ? (
                <Notice tone="neutral">{reason}</Notice>
            ) : (
                <div class="process-choices">
                    <Button kind="primary" icon="play" onClick={start}>
                        {t.start}
                    </Button>
                    <span class="muted">{t.startEffect}</span>
                    <LinkButton
                        icon="calendar"
                        href={links.newBackfill({
                            process: process.process,
                            first_day,
                            last_day,
                            skip_succeeded: true,
                        })}
                    >
                        {terms.backfill}
                    </LinkButton>
                    <span class="muted">{t.backfillEffect(first_day, last_day)}</span>
                    <Button icon="check" onClick={() => setMarking(true)}>
                        {t.mark}
                    </Button>
                    <span class="muted">{t.markEffect}</span>
                </div>
            )}
        </Dialog>
    );
}
