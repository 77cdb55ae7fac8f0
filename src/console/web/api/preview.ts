// The answer to a POST that changes nothing, kept in step with a form.

import { useEffect, useState } from "preact/hooks";
import { type ApiError, type Body, post } from "./client";
import type { Resource } from "./resource";

const TYPING_MS = 150;
const RETRY_MS = 2000;

/** Gives only the answer to this very body, never an earlier one's. A null body asks nothing. */
export function usePreview<Answer>(path: string, body: Body | null): Resource<Answer> {
    const key = JSON.stringify([path, body]);
    const [loaded, setLoaded] = useState<Resource<Answer> & { key: string }>();

    useEffect(() => {
        if (body === null) return;
        const controller = new AbortController();
        const load = async () => {
            const answer = await post<Answer>(path, body, controller.signal).then(
                (data): Resource<Answer> => ({ data }),
                (error: ApiError) => ({ error }),
            );
            if (controller.signal.aborted) return;
            setLoaded({ ...answer, key });
            if (answer.error?.isTransient) timer = setTimeout(load, RETRY_MS);
        };
        let timer = setTimeout(load, loaded ? TYPING_MS : 0);

        return () => {
            clearTimeout(timer);
            controller.abort();
        };
    }, [key]);
    return loaded?.key === key ? loaded : {};
}
