// Why the visitor cannot start a process, if so.

import type { ProcessDetail } from "../../api/types";
import { t } from "./texts";

export function refusal({ level, enabled }: ProcessDetail): string | undefined {
    if (level === "read") return t.needsOperate;
    return enabled ? undefined : t.needsEnabling;
}
