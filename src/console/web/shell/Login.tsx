// The login form.

import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, logIn } from "../api/client";
import { Button } from "../components/Button";
import { ErrorNotice } from "../components/Feedback";
import { TextField } from "../components/Field";
import { useTitle } from "../components/Layout";
import { Preferences } from "./preferences";
import { t } from "./texts";

export function Login() {
    const form = useRef<HTMLFormElement>(null);
    const [user, setUser] = useState("");
    const [password, setPassword] = useState("");
    const [isBusy, setBusy] = useState(false);
    const [error, setError] = useState<ApiError>();
    useTitle(t.logIn);
    useEffect(() => form.current?.querySelector("input")?.focus(), []);

    async function submit(event: Event) {
        event.preventDefault();
        setBusy(true);
        setError(undefined);
        await logIn(user, password).catch(setError);
        setBusy(false);
    }

    return (
        <main class="entrance">
            <form ref={form} class="login card stack" onSubmit={submit}>
                <h1 class="brand">
                    <img src="icon.svg" alt="" width="28" height="28" />
                    dsched
                </h1>
                <p class="muted">{t.invitation}</p>
                <TextField
                    label={t.user}
                    name="user"
                    autocomplete="username"
                    required
                    value={user}
                    onChange={setUser}
                />
                <TextField
                    label={t.password}
                    name="password"
                    type="password"
                    autocomplete="current-password"
                    required
                    value={password}
                    onChange={setPassword}
                />
                {error && <ErrorNotice error={error} />}
                <Button submit kind="primary" disabled={isBusy}>
                    {t.logIn}
                </Button>
            </form>
            <Preferences />
        </main>
    );
}
