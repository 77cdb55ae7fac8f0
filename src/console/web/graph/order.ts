// The order of a DAG's tasks. Nothing here recurses, so a long chain is safe.

export interface Vertex {
    task: string;
    after: string[];
}

/** By task, those that come directly after it. */
export function successors<Item extends Vertex>(tasks: Item[]): Map<string, Item[]> {
    const next = new Map(tasks.map(({ task }) => [task, [] as Item[]]));
    for (const item of tasks) for (const name of item.after) next.get(name)?.push(item);
    return next;
}

/** Each task after all that it follows. A branch stays together, and ties keep the given order. */
export function topologicalOrder<Item extends Vertex>(tasks: Item[]): Item[] {
    const next = successors(tasks);
    const waits = new Map(tasks.map((item) => [item, item.after.filter((name) => next.has(name)).length]));
    const ready = tasks.filter((item) => waits.get(item) === 0).reverse();
    const order: Item[] = [];

    for (let item = ready.pop(); item; item = ready.pop()) {
        order.push(item);
        for (const follower of next.get(item.task)!.toReversed()) {
            waits.set(follower, waits.get(follower)! - 1);
            if (waits.get(follower) === 0) ready.push(follower);
        }
    }
    return order;
}

/** Also topological: by the longest chain that leads to a task, which is roughly the order in which they run. */
export function layeredOrder<Item extends Vertex>(tasks: Item[]): Item[] {
    const depths = new Map<string, number>();
    for (const { task, after } of topologicalOrder(tasks))
        depths.set(task, 1 + after.reduce((deepest, name) => Math.max(deepest, depths.get(name) ?? 0), 0));
    return tasks.toSorted((a, b) => depths.get(a.task)! - depths.get(b.task)!);
}
