// The words that every page uses. The Chinese ones are DolphinScheduler's.

import type { AttemptState, RunState, Trigger } from "../api/types";
import { defineTexts } from "./language";

/** MISSING is a fire time that has no run, NONE a task that has no attempt, and WAITING one that is held up. */
export type State = RunState | AttemptState | "MISSING" | "NONE" | "WAITING";

/** As the `state` filter of a list of runs takes them. */
export const UNFINISHED = "SUBMITTED,SERIAL_WAIT,RUNNING,PAUSING,PAUSED,STOPPING";

export const stateNames = defineTexts<Record<State, string>>(
    {
        SUBMITTED: "Submitted",
        SERIAL_WAIT: "Waiting its turn",
        DELAYED: "Delayed",
        DISPATCHED: "Dispatched",
        RUNNING: "Running",
        PAUSING: "Pausing",
        PAUSED: "Paused",
        STOPPING: "Stopping",
        STOPPED: "Stopped",
        FAILURE: "Failed",
        SUCCESS: "Succeeded",
        FORCED_SUCCESS: "Forced success",
        KILLED: "Killed",
        SKIPPED: "Skipped",
        LOST: "Lost",
        MISSING: "Missing",
        NONE: "Not started",
        WAITING: "Waiting",
    },
    {
        SUBMITTED: "已提交",
        SERIAL_WAIT: "串行等待",
        DELAYED: "延时执行",
        DISPATCHED: "已派发",
        RUNNING: "正在运行",
        PAUSING: "准备暂停",
        PAUSED: "暂停",
        STOPPING: "准备停止",
        STOPPED: "停止",
        FAILURE: "失败",
        SUCCESS: "成功",
        FORCED_SUCCESS: "强制成功",
        KILLED: "已终止",
        SKIPPED: "已跳过",
        LOST: "失联",
        MISSING: "缺失",
        NONE: "未开始",
        WAITING: "等待中",
    },
);

export const triggerNames = defineTexts<Record<Trigger, string>>(
    { manual: "Manual", schedule: "Schedule", backfill: "Backfill", parent: "Parent run" },
    { manual: "手动", schedule: "定时调度", backfill: "补数", parent: "父工作流" },
);

export const terms = defineTexts(
    {
        overview: "Overview",
        process: "Process",
        processes: "Processes",
        run: "Run",
        runs: "Runs",
        task: "Task",
        tasks: "Tasks",
        attempt: "Attempt",
        backfill: "Backfill",
        backfills: "Backfills",
        state: "State",
        trigger: "Trigger",
        schedule: "Schedule",
        scheduleTime: "Schedule time",
        started: "Started",
        ended: "Ended",
        duration: "Duration",
        owner: "Owner",
        version: "Version",
        error: "Error",
        dryRun: "Dry run",
        disabled: "Disabled",
        cancel: "Cancel",
        close: "Close",
    },
    {
        overview: "概览",
        process: "工作流",
        processes: "工作流",
        run: "实例",
        runs: "工作流实例",
        task: "任务",
        tasks: "任务",
        attempt: "尝试",
        backfill: "补数",
        backfills: "补数",
        state: "状态",
        trigger: "运行类型",
        schedule: "定时",
        scheduleTime: "调度时间",
        started: "开始时间",
        ended: "结束时间",
        duration: "运行时长",
        owner: "所属用户",
        version: "版本",
        error: "错误",
        dryRun: "空跑",
        disabled: "已下线",
        cancel: "取消",
        close: "关闭",
    },
);
