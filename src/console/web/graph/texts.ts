import { defineTexts } from "../text/language";

export const t = defineTexts(
    {
        graph: "Graph of tasks. The arrow keys move between them, and Enter selects one.",
        zoomIn: "Zoom in",
        zoomOut: "Zoom out",
        fit: "Fit to view",
        find: "Find a task",
        noTasks: "No tasks.",
        tooLarge: (tasks: string, edges: string) =>
            `A graph of more than ${tasks} tasks or ${edges} edges is not drawn.`,
    },
    {
        graph: "任务图。用方向键在任务间移动，按回车键选中。",
        zoomIn: "放大",
        zoomOut: "缩小",
        fit: "适应窗口",
        find: "查找任务",
        noTasks: "暂无任务。",
        tooLarge: (tasks, edges) => `任务超过 ${tasks} 个或连线超过 ${edges} 条时不绘制任务图。`,
    },
);
