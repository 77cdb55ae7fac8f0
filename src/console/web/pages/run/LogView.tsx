// An attempt's log, which keeps to its end until the reader scrolls away.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { API_ROOT, withQuery } from "../../api/client";
import type { Attempt } from "../../api/types";
import { preference } from "../../common/preference";
import { useStore } from "../../common/store";
import { Button, LinkButton } from "../../components/Button";
import { Empty, ErrorNotice, Loading } from "../../components/Feedback";
import { Checkbox } from "../../components/Field";
import { formatNumber } from "../../text/format";
import { language } from "../../text/language";
import { type Line, LogFollower } from "./log";
import { t } from "./texts";
import "./log.css";

/** Within this many pixels of the end is at the end. */
const SLACK = 8;

const wrapping = preference("wrap", ["on", "off"], "on");

function LogLine({ line: { text, cut } }: { line: Line }) {
    const start = text.slice(0, 120);
    const severity = /\b(ERROR|FATAL|PANIC)\b|(Error|Exception|error):/.test(start)
        ? "is-error"
        : /\bWARN(ING)?\b/.test(start)
          ? "is-warning"
          : undefined;
    return (
        <div class={severity}>
            {text || <br />}
            {cut > 0 && <span class="run-log-cut">{t.log.cut(formatNumber(cut))}</span>}
        </div>
    );
}

export function LogView({ attempt: { run_id, task, attempt, start_time } }: { attempt: Attempt }) {
    const path = (route: string) => withQuery(`runs/${run_id}/${route}`, { task, attempt });
    const [follower, setFollower] = useState(() => new LogFollower(path("log"), "end"));
    useEffect(() => follower.start(), [follower]);
    const { lines, hasEarlier, status, error } = useStore(follower.window);
    const isWrapped = useStore(wrapping) === "on";
    const rows = useMemo(() => lines.map((line) => <LogLine key={line.id} line={line} />), [lines, language.value]);

    const box = useRef<HTMLDivElement>(null);
    const lastTop = useRef(0);
    const [isAway, setAway] = useState(false);

    function setAtEnd(isAtEnd: boolean) {
        follower.isAtEnd = isAtEnd;
        setAway(!isAtEnd);
    }

    function stick() {
        if (follower.isAtEnd) box.current!.scrollTop = box.current!.scrollHeight;
        lastTop.current = box.current!.scrollTop;
    }
    useLayoutEffect(stick, [lines, isWrapped, isAway]);
    useLayoutEffect(() => {
        const observer = new ResizeObserver(stick);
        observer.observe(box.current!);
        return () => observer.disconnect();
    }, [follower]);

    /** Only a move upwards leaves the end: lines may have come between a scroll and its event. */
    function onScroll() {
        const { scrollTop, scrollHeight, clientHeight } = box.current!;
        const isAtEnd = scrollHeight - scrollTop - clientHeight < SLACK;
        if (isAtEnd ? scrollTop > lastTop.current : scrollTop < lastTop.current) setAtEnd(isAtEnd);
        lastTop.current = scrollTop;
    }

    function open(from: "start" | "end") {
        setFollower(new LogFollower(path("log"), from));
        setAway(from === "start");
    }

    const isStopped = error && !error.isTransient;
    const state = error
        ? error.isTransient
            ? t.log.reconnecting
            : ""
        : status === "following" && start_time
          ? t.log.live
          : "";
    return (
        <div class="run-log">
            {/* A reader that spoke each line of a busy log would never stop. */}
            <div
                ref={box}
                class={`run-log-lines ${isWrapped ? "is-wrapped" : ""}`}
                role="log"
                aria-live="off"
                aria-label={t.views.log}
                tabindex={0}
                onScroll={onScroll}
            >
                {rows}
                {lines.length === 0 &&
                    !error &&
                    (status === "loading" ? (
                        <Loading />
                    ) : (
                        <Empty>{status === "complete" ? t.log.empty : t.log.emptySoFar}</Empty>
                    ))}
            </div>
            {isStopped && (
                <div class="load-error">
                    <ErrorNotice error={error} />
                    <Button icon="retry" onClick={() => open("end")}>
                        {t.log.reload}
                    </Button>
                </div>
            )}
            <div class="run-log-bar row">
                <span class={`run-log-state small ${error ? "tone-warning" : "tone-running"}`} role="status">
                    {state}
                </span>
                {hasEarlier && (
                    <>
                        <span class="muted small">{t.log.earlier}</span>
                        <Button onClick={() => open("start")}>{t.log.fromStart}</Button>
                    </>
                )}
                {status === "full" && (
                    <Button
                        onClick={() => {
                            setAtEnd(false);
                            follower.showMore();
                        }}
                    >
                        {t.log.more}
                    </Button>
                )}
                {(isAway || status === "full") && (
                    <Button onClick={() => (status === "full" ? open("end") : setAtEnd(true))}>{t.log.toEnd}</Button>
                )}
                <div class="row push">
                    <Checkbox
                        label={t.log.wrap}
                        value={isWrapped}
                        onChange={(value) => (wrapping.value = value ? "on" : "off")}
                    />
                    <LinkButton
                        kind="quiet"
                        icon="download"
                        label={t.log.download}
                        href={API_ROOT + path("log.txt")}
                        download={`run-${run_id}-${task}-${attempt}.log`}
                    />
                </div>
            </div>
        </div>
    );
}
