// Follows an attempt's log by offset, and keeps a window of it that never grows past a limit.

import { type ApiError, get } from "../../api/client";
import { slowed } from "../../api/resource";
import type { Log } from "../../api/types";
import { Store } from "../../common/store";

const POLL_MS = 1000;
const RETRY_MS = 2000;
/** Less than one answer holds. */
const TAIL_BYTES = 128 * 1024;
const MAX_LINE_LENGTH = 8000;
/** A line weighs its length, but no less than this, so the window holds 6,000 lines at most. */
const MIN_LINE_WEIGHT = 200;
const MAX_WEIGHT = 1_200_000;
/** This leaves room for what comes while the reader looks back. */
const TAIL_WEIGHT = MAX_WEIGHT / 2;

/** Control sequences, operating system commands, other escapes, and controls other than tab and carriage return. */
const CONTROLS = /\x1b\[[0-?]*[ -/]*[@-~]?|\x1b\][^\x07\x1b]*|\x1b[ -/]*[0-~]?|[\0-\x08\x0a-\x0c\x0e-\x1f\x7f-\x9f]/g;

export interface Line {
    id: number;
    text: string;
    /** How many characters were cut from its end. */
    cut: number;
}

export interface LogWindow {
    lines: Line[];
    /** The log has lines before these. */
    hasEarlier: boolean;
    /** "full" lasts until the reader asks for more. */
    status: "loading" | "following" | "full" | "complete";
    error?: ApiError;
}

/** What a terminal would be left showing: a progress bar's last state, with no colours. */
function plain(raw: string): string {
    return (
        raw
            .replace(CONTROLS, "")
            .split("\r")
            .findLast((part) => part !== "") ?? ""
    );
}

function weigh({ text }: Line): number {
    return Math.max(MIN_LINE_WEIGHT, text.length);
}

/** The last lines that fit. */
function lastOf(lines: Line[], room: number): Line[] {
    return lines.slice(lines.findLastIndex((line) => (room -= weigh(line)) < 0) + 1);
}

export class LogFollower {
    readonly window = new Store<LogWindow>({ lines: [], hasEarlier: false, status: "loading" });
    /** The reader is at the end, so old lines may go to make room. Otherwise nothing moves under the reader's eyes. */
    isAtEnd: boolean;

    readonly #path: string;
    readonly #controller = new AbortController();
    #timer: number | undefined;
    #offset = 0;
    #nextId = 0;
    #grewAt = performance.now();
    /** The last answer, with those of its lines that are not in the window yet. */
    #answer: Log | undefined;

    constructor(path: string, from: "start" | "end") {
        this.#path = path;
        this.isAtEnd = from === "end";
    }

    /** Returns the function that stops it. */
    start(): () => void {
        this.#read();
        return () => {
            this.#controller.abort();
            clearTimeout(this.#timer);
        };
    }

    /** Drops the older lines of a full window, and reads on. */
    showMore(): void {
        this.isAtEnd = false;
        this.#show({ lines: lastOf(this.window.value.lines, MAX_WEIGHT / 4), hasEarlier: true });
        this.#take(this.#answer!);
    }

    #show(changes: Partial<LogWindow>) {
        this.window.value = { ...this.window.value, ...changes };
    }

    #readAfter(delay: number) {
        this.#timer = setTimeout(() => (document.hidden ? this.#readAfter(POLL_MS) : this.#read()), delay);
    }

    async #read() {
        const { signal } = this.#controller;
        const read = (offset: number) => get<Log>(`${this.#path}&offset=${offset}`, signal);
        try {
            let answer = await read(this.#offset);
            if (answer.has_more && this.isAtEnd) {
                const tail = await read(-TAIL_BYTES);
                // The reader may have scrolled back meanwhile.
                if (this.isAtEnd) {
                    answer = tail;
                    this.#show({ lines: [], hasEarlier: true });
                }
            }
            if (signal.aborted) return;
            this.#offset = answer.next_offset;
            this.#take(answer);
        } catch (error) {
            if (signal.aborted) return;
            this.#show({ error: error as ApiError });
            if ((error as ApiError).isTransient) this.#readAfter(RETRY_MS);
        }
    }

    #line(raw: string): Line {
        const text = plain(raw);
        if (text.length <= MAX_LINE_LENGTH) return { id: this.#nextId++, text, cut: 0 };
        // A slice would keep the whole string alive.
        return {
            id: this.#nextId++,
            text: [...text.slice(0, MAX_LINE_LENGTH)].join(""),
            cut: text.length - MAX_LINE_LENGTH,
        };
    }

    #take(answer: Log) {
        let { lines, hasEarlier } = this.window.value;
        let room = this.isAtEnd ? Infinity : lines.reduce((room, line) => room - weigh(line), MAX_WEIGHT);
        const added: Line[] = [];
        for (const raw of answer.lines) {
            if (room <= 0) break;
            added.push(this.#line(raw));
            room -= weigh(added.at(-1)!);
        }
        this.#answer = { ...answer, lines: answer.lines.slice(added.length) };

        if (added.length > 0) {
            this.#grewAt = performance.now();
            const all = lines.concat(added);
            lines = this.isAtEnd ? lastOf(all, TAIL_WEIGHT) : all;
            hasEarlier ||= lines.length < all.length;
        }
        const status = this.#answer.lines.length > 0 ? "full" : answer.is_complete ? "complete" : "following";
        this.#show({ lines, hasEarlier, status, error: undefined });
        if (status === "following") this.#readAfter(answer.has_more ? 0 : slowed(POLL_MS, this.#grewAt));
    }
}
