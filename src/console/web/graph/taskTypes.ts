// The name and the icon of each type of task.

import type { IconName } from "../components/Icon";

const TYPE_ICONS = new Map<string, IconName>([
    ["sql", "database"],
    ["shell", "terminal"],
    ["python", "code"],
    ["http", "globe"],
    ["spark", "bolt"],
    ["switch", "branch"],
    ["conditions", "diamond"],
    ["sub_process", "layers"],
    ["depends_on", "link"],
    ["wait_until", "clock"],
]);

/** The function that makes such an action, which is what users write. */
export function typeName(taskType: string): string {
    return taskType === "DEPENDENT" ? "depends_on" : taskType.toLowerCase();
}

export function typeIcon(taskType: string): IconName {
    return TYPE_ICONS.get(typeName(taskType)) ?? "box";
}
