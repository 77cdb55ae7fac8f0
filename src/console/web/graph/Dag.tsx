// A DAG, drawn. It is laid out again only when its tasks or edges change, so new states leave the view where it is.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Empty } from "../components/Feedback";
import { formatNumber } from "../text/format";
import { DagNode, type NodeStatus, nodeSize } from "./DagNode";
import { type Edge, type Layout, MAX_EDGES, MAX_TASKS, type Point, type Size, layOut, layOutTurned } from "./layout";
import type { Vertex } from "./order";
import { t } from "./texts";
import { Viewport } from "./Viewport";
import "./graph.css";

/** A graph of more tasks has a search box. */
const FIND_FROM = 15;
const ARROW = 6;
/** A graph of more tasks has to be panned, whichever way it runs. */
const MAX_TURNED_TASKS = 60;
/** What a panel leaves the graph on a laptop. */
const ROOM = { width: 700, height: 480 };
const TURNED_KEYS = new Map([
    ["ArrowUp", "ArrowLeft"],
    ["ArrowDown", "ArrowRight"],
    ["ArrowLeft", "ArrowUp"],
    ["ArrowRight", "ArrowDown"],
]);

interface Props {
    tasks: (Vertex & { task_type: string })[];
    status?: (task: string) => NodeStatus | undefined;
    selected?: string | null;
    onSelect?: (task: string) => void;
    /** The frame is narrow, so the graph runs from top to bottom if it then fits much better. */
    isBesidePanel?: boolean;
}

function edgePath({ points }: Edge): string {
    const curves = points.map(({ x, y }, index) => {
        const from = points[index - 1];
        if (!from) return `M${x} ${y}`;
        const end = index === points.length - 1 ? x - ARROW : x;
        return `C${(from.x + end) / 2} ${from.y} ${(from.x + end) / 2} ${y} ${end} ${y}`;
    });
    return curves.join("");
}

function Edges({ edges, kind }: { edges: Edge[]; kind: string }) {
    const ends = new Map(edges.map(({ to, points }) => [to, points.at(-1)!]));
    return (
        <g class={kind}>
            {edges.map((edge) => (
                <path d={edgePath(edge)} />
            ))}
            <path
                class="dag-arrows"
                d={[...ends.values()].map(({ x, y }) => `M${x} ${y}l${-ARROW - 1} -4v8Z`).join("")}
            />
        </g>
    );
}

/** Left and right follow an edge; up and down stay in the column. */
function neighbour({ nodes, edges }: Layout, task: string, key: string): string | undefined {
    const at = nodes.get(task)!;
    const column = (sign: number) =>
        [...nodes].filter(([, { x, y }]) => Math.abs(x - at.x) < 1 && (y - at.y) * sign > 0).map(([name]) => name);
    const distance = (name: string) => Math.hypot(nodes.get(name)!.x - at.x, nodes.get(name)!.y - at.y);
    const nearest = (names: string[]) => names.sort((a, b) => distance(a) - distance(b))[0] ?? task;

    switch (key) {
        case "ArrowLeft":
            return nearest(edges.filter(({ to }) => to === task).map(({ from }) => from));
        case "ArrowRight":
            return nearest(edges.filter(({ from }) => from === task).map(({ to }) => to));
        case "ArrowUp":
            return nearest(column(-1));
        case "ArrowDown":
            return nearest(column(1));
        case "Home":
            return [...nodes.keys()][0];
        case "End":
            return [...nodes.keys()].at(-1);
    }
    return undefined;
}

interface Arrangement {
    layout: Layout;
    isTurned: boolean;
}

function arrange(tasks: Vertex[], size: Size, mayTurn?: boolean): Arrangement | null {
    const layout = layOut(tasks, size);
    if (layout && mayTurn && tasks.length <= MAX_TURNED_TASKS) {
        const fit = (width: number, height: number) => Math.min(1, ROOM.width / width, ROOM.height / height);
        const turned = layOutTurned(tasks, size)!;
        if (fit(turned.height, turned.width) > 1.2 * fit(layout.width, layout.height))
            return { layout: turned, isTurned: true };
    }
    return layout && { layout, isTurned: false };
}

function Drawing({ tasks, status, selected, onSelect, layout, size, isTurned }: Props & Arrangement & { size: Size }) {
    const turn = ({ x, y }: Point) => (isTurned ? { x: y, y: x } : { x, y });
    const extent = useMemo(() => (isTurned ? { width: layout.height, height: layout.width } : layout), [layout]);
    const nodes = useRef<SVGGElement>(null);
    const [search, setSearch] = useState("");
    // Where the keyboard or a search has led since the selection last changed.
    const [cursor, setCursor] = useState<{ task?: string }>({});
    useLayoutEffect(() => setCursor((old) => (old.task === undefined ? old : {})), [selected]);

    const names = [...layout.nodes.keys()];
    const types = new Map(tasks.map(({ task, task_type }) => [task, task_type]));
    const wanted = [cursor.task, selected].find((name) => name && types.has(name));
    const current = wanted ?? names[0]!;
    const target = useMemo(
        () => (wanted ? { ...turn(layout.nodes.get(wanted)!), ...size } : null),
        [layout, wanted, cursor],
    );
    const matching = (text: string) => names.filter((name) => name.toLowerCase().includes(text.toLowerCase()));
    const found = new Set(matching(search));
    const allEdges = useMemo(() => <Edges edges={layout.edges} kind="dag-edges" />, [layout]);
    const ownEdges = layout.edges.filter(({ from, to }) => from === selected || to === selected);

    function onKeyDown(event: KeyboardEvent) {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        const from = (event.target as SVGElement).dataset.task!;
        const task = neighbour(layout, from, (isTurned && TURNED_KEYS.get(event.key)) || event.key);
        if (task !== undefined)
            (nodes.current!.children[names.indexOf(task)] as SVGElement).focus({ preventScroll: true });
        else if (event.key === "Enter" || event.key === " ") onSelect?.(from);
        else return;
        event.preventDefault();
    }

    /** A press of the mouse must not move the view from under it. */
    function onFocusIn(event: FocusEvent) {
        const node = event.target as SVGElement;
        if (node.matches(".dag-node:focus-visible")) setCursor({ task: node.dataset.task });
    }

    function find(text: string) {
        setSearch(text);
        setCursor({ task: text ? matching(text)[0] : undefined });
    }

    function selectNextFound(event: KeyboardEvent) {
        if (event.key !== "Enter" || event.isComposing) return;
        event.preventDefault();
        const list = [...found];
        const task = list[(list.indexOf(selected ?? "") + 1) % list.length];
        if (task !== undefined) onSelect?.(task);
    }

    // Focus is followed from an HTML element, since such a listener makes an SVG element a stop for the Tab key.
    return (
        <div class="dag">
            {names.length > FIND_FROM && (
                <div class="dag-find row">
                    <input
                        type="search"
                        placeholder={t.find}
                        aria-label={t.find}
                        value={search}
                        onInput={(event) => find(event.currentTarget.value)}
                        onKeyDown={selectNextFound}
                    />
                    <span class="muted small" role="status">
                        {search && `${found.size} / ${names.length}`}
                    </span>
                </div>
            )}
            <div class="dag-frame" onFocusIn={onFocusIn}>
                <Viewport size={extent} start={turn(layout.nodes.get(names[0]!)!)} target={target}>
                    <g transform={isTurned ? "matrix(0 1 1 0 0 0)" : undefined}>
                        {allEdges}
                        <Edges edges={ownEdges} kind="dag-edges is-selected" />
                    </g>
                    <g ref={nodes} onKeyDown={onKeyDown}>
                        {[...layout.nodes].map(([name, centre]) => (
                            <DagNode
                                key={name}
                                {...status?.(name)}
                                {...(!found.has(name) && { dimmed: true })}
                                name={name}
                                type={types.get(name)!}
                                centre={turn(centre)}
                                size={size}
                                isSelected={name === selected}
                                isCurrent={name === current}
                                onClick={() => onSelect?.(name)}
                            />
                        ))}
                    </g>
                </Viewport>
            </div>
        </div>
    );
}

/** Its height is --dag-height. */
export function Dag(props: Props) {
    const { tasks } = props;
    const structure = useMemo(() => JSON.stringify(tasks.map(({ task, after }) => [task, after])), [tasks]);
    const size = useMemo(() => nodeSize(tasks.slice(0, MAX_TASKS).map(({ task }) => task)), [structure]);
    const arrangement = useMemo(() => arrange(tasks, size, props.isBesidePanel), [size, props.isBesidePanel]);

    if (!arrangement) return <Empty>{t.tooLarge(formatNumber(MAX_TASKS), formatNumber(MAX_EDGES))}</Empty>;
    if (arrangement.layout.nodes.size === 0) return <Empty>{t.noTasks}</Empty>;
    return <Drawing {...props} {...arrangement} size={size} />;
}
