// The language of the pages, which is the browser's until one is chosen.

import { preference } from "../common/preference";

const browserLanguage = navigator.languages.find((tag) => /^(en|zh)\b/.test(tag))?.startsWith("zh") ? "zh" : "en";

export const language = preference("language", ["en", "zh"], browserLanguage);

/** The browser's own variant of English decides the order of day and month. */
export function locale(): string {
    return language.value === "zh"
        ? "zh-CN"
        : (navigator.languages.find((tag) => /^en(-[A-Z]{2})?$/.test(tag)) ?? "en");
}

/**
 * Pairs the English texts of a folder with the Chinese, so that a missing one fails to compile. A text is looked up
 * when it is read: read it while rendering, not into a module's constant.
 */
export function defineTexts<Texts extends object>(en: Texts, zh: NoInfer<Texts>): Readonly<Texts> {
    return new Proxy(en, { get: (_, key) => Reflect.get(language.value === "zh" ? zh : en, key) });
}
