// A time axis that may fold the long stretches in which no work was done. Places on it are fractions of its width.

export type Span = [from: number, to: number];

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const STEPS = [
    ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
    ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
    ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
    ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];
/** The least distance between two labels. */
const TICK_ROOM = 0.1;
const FOLD_WIDTH = 0.14;
const ALL_FOLDS_WIDTH = 0.35;
const MAX_FOLDS = 20;
/** Of the unfolded time, to leave on both sides of each stretch. */
const PADDING = 0.01;

export interface Scale {
    place: (time: number) => number;
    folds: Span[];
    /** Milliseconds between ticks. */
    step: number;
    ticks: number[];
}

function length([from, to]: Span): number {
    return to - from;
}

/** The gaps between the spans that are longer than all the spans together, in order. */
export function idleStretches(busy: Span[]): Span[] {
    const sorted = busy.toSorted((a, b) => a[0] - b[0]);
    const gaps: Span[] = [];
    let end = sorted[0]![0];
    let work = 0;
    for (const [from, to] of sorted) {
        if (from > end) gaps.push([end, from]);
        work += Math.max(0, to - Math.max(from, end));
        end = Math.max(end, to);
    }
    return gaps
        .filter((gap) => work > 0 && length(gap) > Math.max(work, SECOND))
        .sort((a, b) => length(b) - length(a))
        .slice(0, MAX_FOLDS)
        .sort((a, b) => a[0] - b[0]);
}

/** Round times on the browser's clock. A stretch that follows a fold, or holds none, also gets its start. */
function ticksOf([from, to]: Span, step: number, followsFold: boolean): number[] {
    const shift = new Date(from).getTimezoneOffset() * MINUTE;
    const ticks = [];
    for (let time = Math.ceil((from - shift) / step) * step + shift; time <= to; time += step) ticks.push(time);
    return followsFold || ticks.length === 0 ? [from, ...ticks] : ticks;
}

export function makeScale(whole: Span, idle: Span[]): Scale {
    const unfolded = Math.max(
        1,
        idle.reduce((rest, fold) => rest - length(fold), length(whole)),
    );
    const padding = idle.reduce((least, fold) => Math.min(least, length(fold) / 4), unfolded * PADDING);
    const edges = [whole[0], ...idle.flat(), Math.max(whole[1], whole[0] + 1)].map(
        (time, index) => time + (index % 2 ? padding : -padding),
    );
    const foldWidth = Math.min(FOLD_WIDTH, ALL_FOLDS_WIDTH / idle.length);
    const perMs = (1 - foldWidth * idle.length) / (unfolded + 2 * padding * (idle.length + 1));

    // Open stretches and folds take turns.
    let left = 0;
    const pieces = edges.slice(1).map((to, index) => {
        const span: Span = [edges[index]!, to];
        const piece = { span, left, width: index % 2 ? foldWidth : length(span) * perMs };
        left += piece.width;
        return piece;
    });

    function place(time: number): number {
        const { span, left, width } = pieces.find(({ span }) => time <= span[1]) ?? pieces.at(-1)!;
        return left + (width * (time - span[0])) / length(span);
    }

    const least = TICK_ROOM / perMs;
    const step = STEPS.find((step) => step >= least) ?? Math.ceil(least / DAY) * DAY;
    const folds = pieces.filter((_, index) => index % 2).map(({ span }) => span);
    const ticks: number[] = [];
    for (const time of pieces.flatMap(({ span }, index) => (index % 2 ? [] : ticksOf(span, step, index > 0))))
        if (
            place(time) < 1 - TICK_ROOM / 2 &&
            (ticks.length === 0 || place(time) - place(ticks.at(-1)!) > TICK_ROOM * 0.99)
        )
            ticks.push(time);

    return { place, folds, step, ticks };
}
