// A Gantt chart of a run's attempts: a row for each task, with its waiting and its work.

import { useState } from "preact/hooks";
import type { Attempt, RunDetail } from "../../api/types";
import { Empty, Loaded, Notice } from "../../components/Feedback";
import { Checkbox } from "../../components/Field";
import { Card } from "../../components/Layout";
import { StateGlyph, toneClass } from "../../components/State";
import { dayOf, formatDuration, formatNumber, formatTime, millisecondsOf } from "../../text/format";
import { stateNames, terms } from "../../text/terms";
import { useNow } from "./Elapsed";
import { MAX_ATTEMPTS, attemptLink, onlyWaits, useAttempts } from "./progress";
import { type Scale, type Span, idleStretches, makeScale } from "./scale";
import { t } from "./texts";
import "./timeline.css";

/** An attempt waits from `from` until `work`, and then works until `to`. */
interface Bar {
    attempt: Attempt;
    from: number;
    work: number;
    to: number;
}

function barOf(attempt: Attempt, now: number): Bar {
    const from = millisecondsOf(attempt.submit_time);
    // The clocks of the browser, the server and a worker may disagree.
    const start = Math.max(from, millisecondsOf(attempt.start_time ?? attempt.submit_time));
    const to = Math.max(start, attempt.end_time ? millisecondsOf(attempt.end_time) : now);
    return { attempt, from, work: attempt.start_time && !onlyWaits(attempt) ? start : to, to };
}

function percent(fraction: number): string {
    return `${(100 * fraction).toFixed(3)}%`;
}

function extent({ place }: Scale, [from, to]: Span) {
    return { left: percent(place(from)), width: percent(place(to) - place(from)) };
}

function waited({ from, work }: Bar): number {
    return (work - from) / 1000;
}

function worked({ work, to }: Bar): number {
    return (to - work) / 1000;
}

function Axis({ scale }: { scale: Scale }) {
    const { ticks, step, folds, place } = scale;
    function clock(time: number): string {
        const text = formatTime(time).slice(-8);
        if (step < 1000) return `${text}.${String(new Date(time).getMilliseconds()).padStart(3, "0")}`;
        return step < 60_000 ? text : text.slice(0, 5);
    }
    return (
        <div class="run-gantt-track">
            {ticks.map((time, index) => (
                <span class="run-gantt-tick" style={{ left: percent(place(time)) }}>
                    <span class="strong">
                        {(index === 0 || dayOf(time) !== dayOf(ticks[index - 1]!)) && dayOf(time)}
                    </span>
                    {clock(time)}
                </span>
            ))}
            {folds.length <= 5 &&
                folds.map((fold) => (
                    <span class="run-gantt-gap" style={extent(scale, fold)}>
                        {formatDuration((fold[1] - fold[0]) / 1000)}
                    </span>
                ))}
        </div>
    );
}

function Row({ bars, scale }: { bars: Bar[]; scale: Scale }) {
    const last = bars.at(-1)!.attempt;
    const total = (seconds: (bar: Bar) => number) =>
        formatDuration(bars.reduce((sum, bar) => sum + seconds(bar), 0) || null);
    return (
        <div class="run-gantt-row" role="row">
            <div class="run-gantt-task" role="rowheader">
                <StateGlyph state={last.state === "RUNNING" && onlyWaits(last) ? "WAITING" : last.state} size={13} />
                <a class="truncate" href={attemptLink(last)} title={last.task}>
                    {last.task}
                </a>
                {bars.length > 1 && <span class="muted small">×{bars.length}</span>}
            </div>
            <div class="run-gantt-track" role="cell">
                {bars.map((bar) => {
                    const { attempt, from, work, to } = bar;
                    const label = t.bar(
                        attempt.task,
                        attempt.attempt,
                        stateNames[attempt.state],
                        formatDuration(waited(bar)),
                        formatDuration(worked(bar)),
                    );
                    return (
                        <a
                            key={attempt.attempt}
                            class={toneClass(attempt.state)}
                            href={attemptLink(attempt)}
                            title={label}
                            tabindex={-1}
                        >
                            <span class="run-gantt-wait" style={extent(scale, [from, work])} />
                            {(attempt.end_time || to > work) && (
                                <span class="run-gantt-work" style={extent(scale, [work, to])} />
                            )}
                            {!attempt.is_latest && attempt.state !== "SUCCESS" && (
                                <span class="run-gantt-mark" style={{ left: percent(scale.place(to)) }}>
                                    <StateGlyph state={attempt.state} size={11} decorative />
                                </span>
                            )}
                        </a>
                    );
                })}
            </div>
            <div class="muted" role="cell">
                {total(waited)}
            </div>
            <div role="cell">{total(worked)}</div>
        </div>
    );
}

function Gantt({ attempts }: { attempts: Attempt[] }) {
    const [isFolded, setFolded] = useState(true);
    const now = useNow(attempts.some(({ end_time }) => end_time === null));
    const bars = attempts
        .map((attempt) => barOf(attempt, now))
        .sort((a, b) => a.from - b.from || a.attempt.attempt - b.attempt.attempt);
    const rows = new Map(bars.map(({ attempt }) => [attempt.task, [] as Bar[]]));
    for (const bar of bars) rows.get(bar.attempt.task)!.push(bar);

    const idle = idleStretches(
        bars.flatMap(({ from, work, to }): Span[] => [
            [from, from],
            [work, to],
        ]),
    );
    const scale = makeScale([bars[0]!.from, Math.max(...bars.map(({ to }) => to))], isFolded ? idle : []);
    const key = (
        <span class="run-gantt-key row muted small">
            <span class="run-gantt-wait" /> {t.waited}
            <span class="run-gantt-work tone-neutral" /> {t.worked}
        </span>
    );

    return (
        <section class="card">
            <header class="card-header row">
                {key}
                {idle.length > 0 && (
                    <div class="push">
                        <Checkbox label={t.foldIdle} value={isFolded} onChange={setFolded} />
                    </div>
                )}
            </header>
            <div class="run-gantt" role="table" aria-label={t.tabs.timeline}>
                <div class="run-gantt-row run-gantt-axis" role="row">
                    <div role="columnheader">{terms.task}</div>
                    <div role="columnheader" aria-label={t.tabs.attempts}>
                        <Axis scale={scale} />
                    </div>
                    <div role="columnheader">{t.waited}</div>
                    <div role="columnheader">{t.worked}</div>
                </div>
                <div class="run-gantt-grid" aria-hidden="true">
                    {scale.ticks.map((time) => (
                        <span class="run-gantt-tick" style={{ left: percent(scale.place(time)) }} />
                    ))}
                    {scale.folds.map((fold) => (
                        <span class="run-gantt-fold" style={extent(scale, fold)} />
                    ))}
                </div>
                {[...rows].map(([task, bars]) => (
                    <Row key={task} bars={bars} scale={scale} />
                ))}
            </div>
        </section>
    );
}

export function TimelineTab({ run }: { run: RunDetail }) {
    const page = useAttempts(run, {});
    return (
        <Loaded resource={page}>
            {({ items, next }) => (
                <>
                    {next !== null && <Notice tone="neutral">{t.onlyFirst(formatNumber(MAX_ATTEMPTS))}</Notice>}
                    {items.length > 0 ? (
                        <Gantt attempts={items} />
                    ) : (
                        <Card>
                            <Empty>{t.noAttempts}</Empty>
                        </Card>
                    )}
                </>
            )}
        </Loaded>
    );
}
