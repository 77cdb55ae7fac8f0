import { defineTexts } from "../text/language";

export const t = defineTexts(
    {
        loading: "Loading…",
        unreachable: "The console could not be reached.",
        tryAgain: "Try again",
        copy: "Copy",
        copied: "Copied",
        selected: "Selected. Copy it with the keyboard.",
        firstPage: "First page",
        nextPage: "Next page",
        pages: "Pages",
        breadcrumbs: "Breadcrumbs",
        views: "Views",
        legend: "Legend",
        noRuns: "No runs.",
    },
    {
        loading: "加载中…",
        unreachable: "无法连接到控制台。",
        tryAgain: "重试",
        copy: "复制",
        copied: "已复制",
        selected: "已选中，请用键盘复制。",
        firstPage: "第一页",
        nextPage: "下一页",
        pages: "分页",
        breadcrumbs: "当前位置",
        views: "视图",
        legend: "图例",
        noRuns: "暂无工作流实例。",
    },
);
