// How much room an element has, and which part of a long one is in the window.

import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The range moves by this many rows at a time, and has at least as many to spare on either side. */
const ROW_BATCH = 6;

/** Null until the element is in the page. */
export function useWidth(element: RefObject<HTMLElement | null>): number | null {
    const [width, setWidth] = useState<number | null>(null);
    useLayoutEffect(() => {
        const observer = new ResizeObserver(([entry]) => setWidth(entry!.contentRect.width));
        observer.observe(element.current!);
        return () => observer.disconnect();
    }, []);
    return width;
}

/** The rows to draw, from `first` up to but not including `end`. Either may lie outside of the list. */
export function useVisibleRows(list: RefObject<HTMLElement | null>, rowHeight: number): [first: number, end: number] {
    const [first, setFirst] = useState(0);
    const [end, setEnd] = useState(0);
    useLayoutEffect(() => {
        function follow() {
            const batch = Math.floor(-list.current!.getBoundingClientRect().top / rowHeight / ROW_BATCH);
            setFirst((batch - 1) * ROW_BATCH);
            setEnd((batch + 2) * ROW_BATCH + Math.ceil(innerHeight / rowHeight));
        }
        const controller = new AbortController();
        for (const type of ["scroll", "resize"]) addEventListener(type, follow, { signal: controller.signal });
        follow();
        return () => controller.abort();
    }, []);
    return [first, end];
}
