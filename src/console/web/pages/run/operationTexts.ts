import { defineTexts } from "../../text/language";

export const t = defineTexts(
    {
        verbs: {
            pause: "Pause",
            resume: "Resume",
            stop: "Stop",
            retry: "Retry",
            rerun: "Rerun",
            "force-success": "Force success",
        },
        effects: {
            pause: "Attempts that have begun will finish, and no others start until the run is resumed.",
            resume: "The run goes on from where it was paused.",
            stop: "Attempts that are under way are killed, and no others start. A stopped run can be retried.",
            retry: "Each task that failed or was killed gets a new attempt. What succeeded is kept.",
            rerun: "The tasks are done again, even if they succeeded. The run keeps its id, parameters and earlier attempts.",
            "force-success": "The task counts as a success without doing its work, and the tasks after it go on.",
        },
        forceWhileStill:
            "The task counts as a success without doing its work. The run goes on once it is retried or resumed.",
        rerunTask: "Rerun task",
        title: (verb: string, runId: number) => `${verb} #${runId}`,
        forceTitle: (task: string) => `Force success of ${task}`,
        latestVersion: (version: number) => `Use the latest version, v${version}`,
        latestHint: (version: number) => `Otherwise the run keeps v${version}. Tasks are matched by name.`,
    },
    {
        verbs: {
            pause: "暂停",
            resume: "恢复运行",
            stop: "停止",
            retry: "恢复失败",
            rerun: "重跑",
            "force-success": "强制成功",
        },
        effects: {
            pause: "已开始的任务会运行完毕；恢复运行之前，不再启动其他任务。",
            resume: "实例从暂停处继续运行。",
            stop: "终止正在运行的任务，不再启动其他任务。停止后仍可通过“恢复失败”继续。",
            retry: "失败或被终止的任务将重新运行，已成功的任务不再运行。",
            rerun: "即使任务已成功，也会重新运行。实例的编号、参数和以往的尝试保持不变。",
            "force-success": "不执行该任务，直接将其记为成功，下游任务继续运行。",
        },
        forceWhileStill: "不执行该任务，直接将其记为成功。实例在“恢复失败”或“恢复运行”之后才会继续。",
        rerunTask: "重跑任务",
        title: (verb, runId) => `${verb}：实例 #${runId}`,
        forceTitle: (task) => `强制成功：${task}`,
        latestVersion: (version) => `使用最新版本 v${version}`,
        latestHint: (version) => `否则沿用 v${version}。任务按名称对应。`,
    },
);
