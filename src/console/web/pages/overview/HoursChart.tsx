// How many runs ended in each of the last 24 hours. Failures are hatched and stops hollow, as well as coloured.

import type { Hour } from "../../api/types";
import { Card } from "../../components/Layout";
import { toneClass } from "../../components/State";
import { formatNumber, formatWith } from "../../text/format";
import { stateNames } from "../../text/terms";
import { t } from "./texts";

/** From the bottom up, so that failures share a baseline. */
const SERIES = [
    ["failed", "FAILURE"],
    ["stopped", "STOPPED"],
    ["succeeded", "SUCCESS"],
] as const;

export function HoursChart({ hours }: { hours: Hour[] }) {
    const peak = Math.max(1, ...hours.map((hour) => hour.succeeded + hour.failed + hour.stopped));
    const clock = (hour: Hour) => formatWith(hour.start_time, { hour: "2-digit", minute: "2-digit" });
    const describe = (hour: Hour) =>
        `${clock(hour)}: ${SERIES.map(([key, state]) => `${stateNames[state]} ${formatNumber(hour[key])}`).join(", ")}`;

    return (
        <Card title={t.hours}>
            <div class="hours">
                <div class="hours-scale" aria-hidden="true">
                    <span>{formatNumber(peak)}</span>
                    <span>0</span>
                </div>
                {hours.map((hour, index) => (
                    <div
                        key={hour.start_time}
                        class="hours-column"
                        role="img"
                        aria-label={describe(hour)}
                        title={describe(hour)}
                    >
                        {SERIES.filter(([key]) => hour[key] > 0).map(([key, state]) => (
                            <i
                                key={key}
                                class={`hours-bar ${toneClass(state)}`}
                                style={{ height: `${(100 * hour[key]) / peak}%` }}
                            />
                        ))}
                        {index % 4 === 2 && <span>{clock(hour)}</span>}
                    </div>
                ))}
            </div>
            <ul class="legend">
                {SERIES.toReversed().map(([key, state]) => (
                    <li key={key}>
                        <i class={`hours-bar ${toneClass(state)}`} />
                        {stateNames[state]} {formatNumber(hours.reduce((sum, hour) => sum + hour[key], 0))}
                    </li>
                ))}
            </ul>
        </Card>
    );
}
