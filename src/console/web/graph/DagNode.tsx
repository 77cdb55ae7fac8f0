// One task in the graph, and how much room its texts need.

import { useMemo } from "preact/hooks";
import { Icon } from "../components/Icon";
import { StateGlyph, toneClass } from "../components/State";
import { type State, stateNames } from "../text/terms";
import type { Point, Size } from "./layout";
import { typeIcon, typeName } from "./taskTypes";

const TEXT_LEFT = 34;
const TEXT_RIGHT = 32;

export interface NodeStatus {
    state?: State;
    /** The line under the name, in place of the task's type. */
    note?: string;
    dimmed?: boolean;
}

let ruler: CanvasRenderingContext2D | undefined;

/** SVG can neither wrap a text nor cut it short, so it is measured, in the fonts that graph.css gives it. */
function measure(text: string, font: string): number {
    ruler ??= document.createElement("canvas").getContext("2d")!;
    ruler.font = `${font} system-ui, sans-serif`;
    return ruler.measureText(text).width;
}

/** Cuts out the middle, since generated names tend to differ at the end. */
function shorten(text: string, font: string, room: number): string {
    const width = measure(text, font);
    if (width <= room) return text;
    const letters = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
    for (let half = Math.floor((letters.length * room) / width / 2); half > 0; half--) {
        const short = `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
        if (measure(short, font) <= room) return short;
    }
    return "…";
}

export function nodeSize(names: string[]): Size {
    const widest = names.reduce((most, name) => Math.max(most, measure(name, "600 13px")), 0);
    return { width: Math.min(240, Math.max(148, Math.ceil(widest) + TEXT_LEFT + TEXT_RIGHT)), height: 46 };
}

interface Props extends NodeStatus {
    name: string;
    type: string;
    centre: Point;
    size: Size;
    isSelected: boolean;
    /** The graph is one stop for the Tab key, and this node is it. */
    isCurrent: boolean;
    onClick: () => void;
}

export function DagNode({
    name,
    type,
    centre,
    size,
    state,
    note = typeName(type),
    dimmed,
    isSelected,
    isCurrent,
    onClick,
}: Props) {
    const { width, height } = size;
    const shortName = useMemo(() => shorten(name, "600 13px", width - TEXT_LEFT - TEXT_RIGHT), [name, width]);
    const shortNote = useMemo(() => shorten(note, "11px", width - TEXT_LEFT - 8), [note, width]);
    return (
        <g
            class={`dag-node ${state && state !== "NONE" ? toneClass(state) : ""} ${dimmed ? "is-dimmed" : ""}`}
            transform={`translate(${centre.x - width / 2} ${centre.y - height / 2})`}
            role="button"
            tabindex={isCurrent ? 0 : -1}
            aria-pressed={isSelected}
            data-task={name}
            data-state={state}
            onClick={onClick}
        >
            <title>{[name, state && stateNames[state], note].filter(Boolean).join(", ")}</title>
            <rect class="dag-halo" x={-4} y={-4} width={width + 8} height={height + 8} rx={10} />
            <rect class="dag-box" width={width} height={height} rx={6} />
            <Icon name={typeIcon(type)} x={10} y={15} />
            <text class="dag-name" x={TEXT_LEFT} y={20}>
                {shortName}
            </text>
            <text class="dag-note" x={TEXT_LEFT} y={36}>
                {shortNote}
            </text>
            {state && <StateGlyph state={state} x={width - 25} y={8} size={15} decorative />}
        </g>
    );
}
