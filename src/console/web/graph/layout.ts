// Where the nodes and edges of a DAG go, left to right. It is pure, and knows nothing of drawing.

import { Graph, layout as dagre } from "@dagrejs/dagre";
import { type Vertex, topologicalOrder } from "./order";

export const MAX_TASKS = 2000;
export const MAX_EDGES = 20_000;

// dagre adds a node wherever an edge crosses a column or a gap, and its time grows faster than their number: a dense
// graph of 500 tasks takes seconds even with a cheap ranker. Past this many nodes, plain columns take its place.
const DAGRE_BUDGET = 900;
const COLUMN_GAP = 52;
const ROW_GAP = 16;
/** What becomes of the gap between columns once they are rows. */
const TURNED_GAP = 28;

export interface Point {
    x: number;
    y: number;
}

export interface Size {
    width: number;
    height: number;
}

export interface Edge {
    from: string;
    to: string;
    /** From the right side of one node to the left side of the other. */
    points: Point[];
}

export interface Layout extends Size {
    /** Their centres, in topological order. */
    nodes: Map<string, Point>;
    edges: Edge[];
}

interface Placement {
    nodes: Map<string, Point>;
    /** Where an edge passes the columns between its ends. */
    crossings: (from: string, to: string) => Point[];
}

function placeWithDagre(tasks: Vertex[], node: Size, gap: number): Placement {
    // dagre keys plain objects by id, so it is given numbers instead of the users' names.
    const ids = new Map(tasks.map(({ task }, index) => [task, `n${index}`]));
    const graph = new Graph().setGraph({ rankdir: "LR", ranksep: gap, nodesep: ROW_GAP, edgesep: ROW_GAP });
    for (const { task, after } of tasks) {
        graph.setNode(ids.get(task)!, { ...node });
        for (const name of after) graph.setEdge(ids.get(name)!, ids.get(task)!, {});
    }
    dagre(graph, { useDynamic: false });

    return {
        nodes: new Map([...ids].map(([task, id]) => [task, { x: graph.node(id).x, y: graph.node(id).y }])),
        // Its points are the two ends, and between them a gap and a column by turns.
        crossings: (from, to) =>
            (graph.edge(ids.get(from)!, ids.get(to)!).points as Point[]).slice(1, -1).filter((_, index) => index % 2),
    };
}

/** Sorts each column by the mean height of what its tasks follow. Long edges pass behind the nodes. */
function placeInColumns(tasks: Vertex[], ranks: Map<string, number>, node: Size, gap: number): Placement {
    const nodes = new Map(tasks.map(({ task }) => [task, { x: 0, y: 0 }]));
    const columns: Vertex[][] = [];
    for (const item of tasks) (columns[ranks.get(item.task)!] ??= []).push(item);

    columns.forEach((column, rank) => {
        column
            .map(({ task, after }) => ({
                task,
                pull: after.reduce((sum, name) => sum + nodes.get(name)!.y / after.length, 0),
            }))
            .sort((a, b) => a.pull - b.pull)
            .forEach(({ task }, row) =>
                nodes.set(task, {
                    x: rank * (node.width + 2 * gap),
                    y: (row - (column.length - 1) / 2) * (node.height + ROW_GAP),
                }),
            );
    });
    return { nodes, crossings: () => [] };
}

/** The layout begins at 0, 0. Null if the graph is past the limits. */
export function layOut(vertices: Vertex[], node: Size, gap = COLUMN_GAP): Layout | null {
    if (vertices.length > MAX_TASKS || vertices.reduce((sum, { after }) => sum + after.length, 0) > MAX_EDGES)
        return null;

    const names = new Set(vertices.map(({ task }) => task));
    const tasks = topologicalOrder(vertices).map(({ task, after }) => ({
        task,
        after: after.filter((name) => names.has(name)),
    }));
    if (tasks.length === 0) return { nodes: new Map(), edges: [], ...node };

    const ranks = new Map<string, number>();
    let cost = tasks.length;
    for (const { task, after } of tasks) {
        const rank = Math.max(0, ...after.map((name) => ranks.get(name)! + 1));
        ranks.set(task, rank);
        for (const name of after) cost += 2 * (rank - ranks.get(name)!) - 1;
    }
    const placed = cost <= DAGRE_BUDGET ? placeWithDagre(tasks, node, gap) : placeInColumns(tasks, ranks, node, gap);

    const side = ({ x, y }: Point, sign: number) => ({ x: x + (sign * node.width) / 2, y });
    const edges = tasks.flatMap(({ task: to, after }) =>
        after.map((from) => {
            const between = placed.crossings(from, to).flatMap((point) => [side(point, -1), side(point, 1)]);
            return {
                from,
                to,
                points: [side(placed.nodes.get(from)!, 1), ...between, side(placed.nodes.get(to)!, -1)],
            };
        }),
    );

    const points = [...placed.nodes.values(), ...edges.flatMap((edge) => edge.points)];
    const left = points.reduce((least, { x }) => Math.min(least, x), Infinity) - node.width / 2;
    const top = points.reduce((least, { y }) => Math.min(least, y), Infinity) - node.height / 2;
    const layout = { nodes: placed.nodes, edges, width: 0, height: 0 };
    for (const point of points) {
        point.x -= left;
        point.y -= top;
        layout.width = Math.max(layout.width, point.x + node.width / 2);
        layout.height = Math.max(layout.height, point.y + node.height / 2);
    }
    return layout;
}

/** A layout that is to be drawn with x and y exchanged, so that it runs from top to bottom. */
export function layOutTurned(vertices: Vertex[], { width, height }: Size): Layout | null {
    return layOut(vertices, { width: height, height: width }, TURNED_GAP);
}
