import { defineTexts } from "../text/language";

export const t = defineTexts(
    {
        sql: "The SQL that this runs",
        incomplete: "Fill in the form to see it.",
        unknown: "The operation may have been carried out. Check before you repeat it.",
        done: (title: string) => `Done: ${title}`,
    },
    {
        sql: "将执行的 SQL",
        incomplete: "填写表单后显示。",
        unknown: "操作可能已经执行，重复之前请先确认。",
        done: (title) => `已执行：${title}`,
    },
);
