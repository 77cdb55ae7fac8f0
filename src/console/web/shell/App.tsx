// The root: the login form or the pages, at the same URL.

import { useEffect } from "preact/hooks";
import { session } from "../api/client";
import { useResource } from "../api/resource";
import type { Session } from "../api/types";
import { useStore } from "../common/store";
import { Loaded, ToastRegion } from "../components/Feedback";
import { language } from "../text/language";
import { Login } from "./Login";
import { Shell } from "./Shell";
import "./shell.css";

/** Asks who is logged in. If nobody is, the client learns it from the refusal. */
function Connecting() {
    const answer = useResource<Session>("session", null);
    useEffect(() => {
        if (answer.data) session.value = answer.data;
    }, [answer.data]);
    return (
        <main class="entrance">
            <Loaded resource={answer}>{() => null}</Loaded>
        </main>
    );
}

export function App() {
    const visitor = useStore(session);
    useStore(language);
    return (
        <>
            {visitor === undefined ? (
                <Connecting />
            ) : visitor === null ? (
                <Login />
            ) : (
                <Shell key={visitor.user} visitor={visitor} />
            )}
            <ToastRegion />
        </>
    );
}
