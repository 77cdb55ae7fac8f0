// Which task to show when the URL names none.

import { useRef } from "preact/hooks";
import { hasFailed } from "../../api/states";
import type { Attempt, RunDetail } from "../../api/types";
import type { Progress } from "./progress";

/** The task to blame: the one that the run's error names, or else the first to fail. */
export function culprit(run: RunDetail, { current }: Progress): Attempt | undefined {
    const failed = [...current.values()].filter(hasFailed).sort(byEnd);
    return failed.find(({ task }) => run.error?.startsWith(`task "${task}"`)) ?? failed[0];
}

function byEnd(a: Attempt, b: Attempt): number {
    return Date.parse(a.end_time!) - Date.parse(b.end_time!);
}

function mostTelling(run: RunDetail, progress: Progress): Attempt | undefined {
    const attempts = [...progress.current.values()];
    const unfinished = attempts.filter(({ end_time }) => end_time === null);
    const held = unfinished.filter(({ task }) => progress.holdsOf.has(task));
    return (
        culprit(run, progress) ??
        // One that only queues for a slot says less than those that fill the slots.
        held.find(({ state }) => state !== "SUBMITTED") ??
        unfinished.find(({ state }) => state === "RUNNING") ??
        held[0] ??
        unfinished[0] ??
        attempts.find(({ state }) => state === "KILLED") ??
        attempts
            .filter(({ state }) => state !== "SKIPPED")
            .sort(byEnd)
            .at(-1)
    );
}

/** The choice is made once. Only a failure takes it from a task that has not failed, and not after `keep`. */
export function useChosenTask(run: RunDetail, progress: Progress, named: string | null) {
    const choice = useRef({ task: null as string | null, isKept: false }).current;

    if (choice.task === null) {
        if (progress.isKnown) choice.task = mostTelling(run, progress)?.task ?? null;
    } else if (!choice.isKept) {
        const attempt = progress.current.get(choice.task);
        if (!attempt || !hasFailed(attempt)) choice.task = culprit(run, progress)?.task ?? choice.task;
    }
    return { task: named ?? choice.task, keep: () => void (choice.isKept = true) };
}
