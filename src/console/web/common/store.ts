// A value that lives outside the component tree, and that components can follow.

import { useLayoutEffect, useState } from "preact/hooks";

export class Store<Value> {
    readonly #listeners = new Set<() => void>();
    #value: Value;

    constructor(value: Value) {
        this.#value = value;
    }

    get value(): Value {
        return this.#value;
    }

    set value(value: Value) {
        this.#value = value;
        for (const listener of [...this.#listeners]) listener();
    }

    /** Returns the function that ends the subscription. */
    subscribe(listener: () => void): () => void {
        this.#listeners.add(listener);
        return () => void this.#listeners.delete(listener);
    }
}

export function useStore<Value>(store: Store<Value>): Value {
    const [, setSeen] = useState(store.value);
    useLayoutEffect(() => {
        const follow = () => setSeen(store.value);
        follow();
        return store.subscribe(follow);
    }, [store]);
    return store.value;
}
