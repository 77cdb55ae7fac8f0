import { defineTexts } from "../../text/language";

export const t = defineTexts(
    {
        any: "Any",
        since: "Scheduled from",
        until: "Scheduled before",
        clear: "Clear filters",
        noMatch: "No run matches.",
        unfinished: "Unfinished",
        underWay: "Running or waiting",
        selectAll: "Select every failed or stopped run on this page",
        select: (runId: number) => `Select run ${runId}`,
        retry: "Retry",
        retrySelected: (count: number) => (count ? `Retry ${count} selected` : "Retry selected"),
        retryTitle: (count: number) => (count === 1 ? "Retry 1 run" : `Retry ${count} runs`),
        retryEffect:
            "Each run goes on from what failed or was stopped, and keeps what succeeded. If one is refused, none is retried.",
        latestVersion: "Use the latest version of each process",
    },
    {
        any: "全部",
        since: "调度时间起",
        until: "调度时间止（不含）",
        clear: "清除筛选",
        noMatch: "没有匹配的实例。",
        unfinished: "未结束",
        underWay: "运行或等待中",
        selectAll: "选择本页所有失败或停止的实例",
        select: (runId) => `选择实例 ${runId}`,
        retry: "恢复失败",
        retrySelected: (count) => (count ? `恢复所选 ${count} 个实例` : "恢复所选实例"),
        retryTitle: (count) => `恢复失败：${count} 个实例`,
        retryEffect: "每个实例从失败或停止的任务继续，已成功的任务不再运行。只要有一个被拒绝，就全部不执行。",
        latestVersion: "使用各工作流的最新版本",
    },
);
