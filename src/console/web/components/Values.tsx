// Times and names, as they appear in tables and facts.

import type { Instant } from "../api/types";
import { links } from "../navigation/links";
import { foreignZone, formatRelative, formatScheduleTime, formatTime } from "../text/format";

/** In the browser's zone. */
export function Time({ time, relative }: { time: Instant | null; relative?: boolean }) {
    if (time === null) return <span class="muted">–</span>;
    const [exact, near] = [formatTime(time), formatRelative(time)];
    return (
        <time class="nowrap" dateTime={time} title={relative ? exact : near}>
            {relative ? near : exact}
        </time>
    );
}

/** In the process's zone, which it names if that is not the browser's. */
export function ScheduleTime({ time, zone }: { time: Instant; zone: string }) {
    const foreign = foreignZone(time, zone);
    return (
        <time class="nowrap" dateTime={time} title={zone}>
            {formatScheduleTime(time, zone)}
            {foreign && <span class="muted small"> {foreign}</span>}
        </time>
    );
}

/** A user's text, cut to one line. */
export function Clipped({ text }: { text: string | null }) {
    return text ? (
        <bdi class="truncate" title={text}>
            {text}
        </bdi>
    ) : null;
}

/** An error or another aside, in a table. */
export function Remark({ text }: { text: string | null }) {
    return (
        <span class="muted">
            <Clipped text={text} />
        </span>
    );
}

export function ProcessLink({ process }: { process: string }) {
    return (
        <a href={links.process(process)}>
            <Clipped text={process} />
        </a>
    );
}

export function RunLink({ runId }: { runId: number }) {
    return <a href={links.run(runId)}>#{runId}</a>;
}
