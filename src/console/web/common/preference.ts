// A choice that the browser remembers. Where it forbids storage, the choice lasts as long as the page.

import { Store } from "./store";

export function preference<Choice extends string>(name: string, choices: readonly Choice[], initial: Choice) {
    const key = `dsched.${name}`;
    const store = new Store(initial);
    try {
        const saved = localStorage.getItem(key);
        store.value = choices.find((choice) => choice === saved) ?? initial;
        store.subscribe(() => localStorage.setItem(key, store.value));
    } catch {}
    return store;
}
