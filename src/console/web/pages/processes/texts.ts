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
        import: "Import",
        importTitle: "Import a process",
        importEffect:
            "Defines and schedules the process in an exported document. If one of that name exists and differs, it gets a new version.",
        file: "JSON file",
        tooLarge: (mb: number) => `The file is over the limit of ${mb} MB.`,
        emptyFile: "The file is empty.",
        unreadable: "The file could not be read as UTF-8 text.",
    },
    {
        search: "按名称搜索",
        project: "项目",
        recent: "最近运行",
        latest: "最新实例",
        next: "下次触发",
        none: "暂无工作流。请用 dsched.define_process() 定义。",
        noMatch: "没有匹配的工作流。",
        import: "导入",
        importTitle: "导入工作流",
        importEffect: "根据导出的文档定义工作流及其定时。如果已有同名工作流且内容不同，则生成新版本。",
        file: "JSON 文件",
        tooLarge: (mb) => `文件超过 ${mb} MB 的上限。`,
        emptyFile: "文件为空。",
        unreadable: "无法按 UTF-8 文本读取该文件。",
    },
);
