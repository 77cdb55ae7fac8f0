// Chooses one of a task's attempts.

import type { Attempt } from "../../api/types";
import { StateGlyph } from "../../components/State";
import { here, navigate } from "../../navigation/location";
import { stateNames, terms } from "../../text/terms";
import { t } from "./texts";

/** More attempts than this are chosen from a list. */
const MAX_CHIPS = 6;

export function AttemptPicker({ attempts, shown }: { attempts: Attempt[]; shown: Attempt | undefined }) {
    const task = attempts[0]!.task;
    const label = ({ attempt, state }: Attempt) => `${t.attemptNumber(attempt)}, ${stateNames[state]}`;
    if (attempts.length > MAX_CHIPS)
        return (
            <select
                aria-label={terms.attempt}
                value={shown?.attempt ?? ""}
                onChange={(event) => navigate(here({ task, attempt: event.currentTarget.value }), { replace: true })}
            >
                {attempts.map((item) => (
                    <option key={item.attempt} value={item.attempt}>
                        {label(item)}
                    </option>
                ))}
            </select>
        );
    return (
        <nav class="run-attempts" aria-label={t.tabs.attempts}>
            {attempts.map((item) => (
                <a
                    key={item.attempt}
                    href={here({ task, attempt: item.attempt })}
                    aria-current={item === shown}
                    aria-label={label(item)}
                    title={label(item)}
                >
                    <StateGlyph state={item.state} size={12} decorative />
                    {item.attempt}
                </a>
            ))}
        </nav>
    );
}
