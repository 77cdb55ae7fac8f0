// A window on a drawing, which can be dragged and zoomed. Moving it does not render the drawing again.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../components/Button";
import type { Point, Size } from "./layout";
import { t } from "./texts";

const MARGIN = 24;
const MAX_SCALE = 2;
const LEGIBLE_SCALE = 0.6;
const ZOOM_STEP = 1.3;
/** A press that moves less than this many pixels is a click. */
const DRAG_START = 4;

interface View extends Point {
    scale: number;
}

interface Props {
    /** Of the drawing. A new object starts the view afresh. */
    size: Size;
    /** Where to begin if the whole would be too small to read. */
    start: Point;
    /** An area, by its centre, to bring into view whenever this is a new object. */
    target: (Point & Size) | null;
    children: ComponentChildren;
}

export function Viewport({ size, start, target, children }: Props) {
    const svg = useRef<SVGSVGElement>(null);
    const press = useRef<Point | null>(null);
    const isMoved = useRef(false);
    const [view, setView] = useState<View>({ x: 0, y: 0, scale: 1 });
    const frame = () => svg.current!.getBoundingClientRect();

    function fitScale(): number {
        const { width, height } = frame();
        return Math.max(0.001, Math.min(1, (width - 2 * MARGIN) / size.width, (height - 2 * MARGIN) / size.height));
    }

    /** Centres the point, as far as that leaves no side of the frame needlessly empty. */
    function viewOf(point: Point, scale: number): View {
        const offset = (room: number, length: number, at: number) =>
            length * scale <= room - 2 * MARGIN
                ? (room - length * scale) / 2
                : Math.min(MARGIN, Math.max(room - MARGIN - length * scale, room / 2 - at * scale));
        const { width, height } = frame();
        return { x: offset(width, size.width, point.x), y: offset(height, size.height, point.y), scale };
    }

    function move(change: (view: View) => View) {
        isMoved.current = true;
        setView(change);
    }

    function zoom(factor: number, at: Point = { x: frame().width / 2, y: frame().height / 2 }) {
        move((old) => {
            const scale = Math.min(MAX_SCALE, Math.max(fitScale() / 2, old.scale * factor));
            const ratio = scale / old.scale;
            return { x: at.x - (at.x - old.x) * ratio, y: at.y - (at.y - old.y) * ratio, scale };
        });
    }

    // Until the visitor moves it, the view follows the frame's size, as when a panel opens beside it.
    const begin = useRef(() => {});
    begin.current = () => isMoved.current || setView(viewOf(target ?? start, Math.max(fitScale(), LEGIBLE_SCALE)));
    useLayoutEffect(() => {
        isMoved.current = false;
        begin.current();
        const observer = new ResizeObserver(() => begin.current());
        observer.observe(svg.current!);
        return () => observer.disconnect();
    }, [size]);

    useLayoutEffect(() => {
        if (!target) return;
        const { width, height } = frame();
        setView((old) => {
            const shows = (room: number, offset: number, at: number, length: number) =>
                Math.abs(offset + at * old.scale - room / 2) <= (room - length * old.scale) / 2;
            const isSeen = shows(width, old.x, target.x, target.width) && shows(height, old.y, target.y, target.height);
            return isSeen && old.scale >= LEGIBLE_SCALE ? old : viewOf(target, Math.max(old.scale, LEGIBLE_SCALE));
        });
    }, [target]);

    function onWheel(event: WheelEvent) {
        event.preventDefault();
        const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 30;
        zoom(Math.exp(-pixels / 500), { x: event.clientX - frame().x, y: event.clientY - frame().y });
    }

    function onPointerMove(event: PointerEvent) {
        if (!press.current || event.buttons !== 1 || !event.isPrimary) return;
        const [dx, dy] = [event.clientX - press.current.x, event.clientY - press.current.y];
        if (!svg.current!.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < DRAG_START) return;
        // Capturing also keeps the click that ends a drag from the node under it.
        svg.current!.setPointerCapture(event.pointerId);
        press.current = { x: event.clientX, y: event.clientY };
        move((old) => ({ ...old, x: old.x + dx, y: old.y + dy }));
    }

    return (
        <>
            <svg
                ref={svg}
                class="dag-canvas"
                role="group"
                aria-label={t.graph}
                onWheel={onWheel}
                onPointerDown={(event) => (press.current = { x: event.clientX, y: event.clientY })}
                onPointerMove={onPointerMove}
                onPointerUp={() => (press.current = null)}
            >
                <g transform={`translate(${view.x} ${view.y}) scale(${view.scale})`}>{children}</g>
            </svg>
            <div class="dag-zoom">
                <Button icon="minus" label={t.zoomOut} onClick={() => zoom(1 / ZOOM_STEP)} />
                <Button icon="plus" label={t.zoomIn} onClick={() => zoom(ZOOM_STEP)} />
                <Button icon="fit" label={t.fit} onClick={() => move(() => viewOf(start, fitScale()))} />
            </div>
        </>
    );
}
