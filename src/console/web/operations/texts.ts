import { defineTexts } from "../text/language";

export const t = defineTexts(
    {
        incomplete: "Fill in the form to see it.",
        unknown: "The operation may have been carried out. Check before you repeat it.",
        done: (title: string) => `Done: ${title}`,
        failed: (title: string, cause: string) => `${title}: ${cause}`,
    },
    {
        incomplete: "填写表单后显示。",
        unknown: "操作可能已经执行，重复之前请先确认。",
        done: (title) => `已执行“${title}”`,
        failed: (title, cause) => `“${title}”出错：${cause}`,
    },
);
