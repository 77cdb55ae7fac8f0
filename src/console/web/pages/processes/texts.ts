import { defineTexts } from "../../text/language";

export const t = defineTexts(
    {
        search: "Search by name",
        project: "Project",
        recent: "Recent runs",
        latest: "Latest run",
        next: "Fires next",
        none: "No processes yet. Define one with dsched.define_process().",
        noMatch: "No process matches.",
    },
    {
        search: "按名称搜索",
        project: "项目",
        recent: "最近运行",
        latest: "最新实例",
        next: "下次调度",
        none: "暂无工作流。请用 dsched.define_process() 定义。",
        noMatch: "没有匹配的工作流。",
    },
);
