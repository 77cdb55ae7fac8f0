// Line icons on a grid of 16. They only accompany a text or a label, and may stand in HTML or within an SVG.

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z";

const PATHS = {
    play: "M4.5 2.75v10.5L13 8Z",
    pause: "M5.5 3v10M10.5 3v10",
    stop: "M3.5 3.5h9v9h-9Z",
    retry: "M13.5 8a5.5 5.5 0 1 1-1.8-4.07L13.5 5.5M13.5 2v3.5H10",
    rewind: "M3.5 3v10M12.5 3 6 8l6.5 5Z",
    check: "m3 8.5 3.25 3.25L13 4.5",
    close: "m4 4 8 8M12 4l-8 8",
    plus: "M8 3v10M3 8h10",
    minus: "M3 8h10",
    fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
    left: "M10 3.5 5.5 8l4.5 4.5",
    right: "M6 3.5 10.5 8 6 12.5",
    copy: "M5.5 5.5h8v8h-8ZM10.5 3.25V2.5h-8v8h.75",
    download: "M8 2v8.5M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
    upload: "M8 10.5V2M4.5 5.5 8 2l3.5 3.5M2.5 13.5h11",
    calendar: "M2.5 3.5h11v10h-11ZM2.5 6.75h11M5.5 2v2.5M10.5 2v2.5",
    power: "M8 1.75V7.5M4.75 3.75a5.5 5.5 0 1 0 6.5 0",
    logOut: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
    clock: `${RING}M8 4.75V8l2.25 1.5`,
    globe: `${RING}M2 8h12M8 1.75c-3.3 3.5-3.3 9 0 12.5 3.3-3.5 3.3-9 0-12.5Z`,
    database: "M3 4c0-2.7 10-2.7 10 0S3 6.7 3 4v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0",
    terminal: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
    code: "M5 4.5 1.5 8 5 11.5M11 4.5 14.5 8 11 11.5M9 3 7 13",
    bolt: "M9 1.75 3.25 9H7.5L7 14.25 12.75 7H8.5Z",
    branch: "M1.75 8H6l4-4h4M6 8l4 4h4M12 2l2 2-2 2M12 10l2 2-2 2",
    diamond: "M8 1.75 14.25 8 8 14.25 1.75 8Z",
    layers: "M8 2 14 5.5 8 9 2 5.5ZM2 10l6 3.5 6-3.5",
    link: "M6.5 4.75H5a3.25 3.25 0 0 0 0 6.5h1.5M9.5 4.75H11a3.25 3.25 0 0 1 0 6.5H9.5M5.5 8h5",
    box: "M8 1.75 13.5 5v6L8 14.25 2.5 11V5ZM2.5 5 8 8l5.5-3M8 8v6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name, x, y }: { name: IconName; x?: number; y?: number }) {
    return (
        <svg class="icon" x={x} y={y} width="16" height="16" viewBox="0 0 16 16" aria-hidden="true">
            <path d={PATHS[name]} />
        </svg>
    );
}
