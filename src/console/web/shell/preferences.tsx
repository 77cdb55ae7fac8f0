// The choice of language and theme.

import { preference } from "../common/preference";
import { useStore } from "../common/store";
import { language } from "../text/language";
import { t } from "./texts";

const THEMES = ["system", "light", "dark"] as const;
const theme = preference("theme", THEMES, "system");

/** Keeps the document's root in step with both, from now on. */
export function applyPreferences(): void {
    function apply() {
        document.documentElement.lang = language.value === "zh" ? "zh-CN" : "en";
        document.documentElement.dataset.theme = theme.value;
    }
    apply();
    language.subscribe(apply);
    theme.subscribe(apply);
}

export function Preferences() {
    return (
        <div class="preferences row">
            <select
                name="language"
                aria-label={t.language}
                title={t.language}
                value={language.value}
                onChange={(event) => (language.value = event.currentTarget.value as typeof language.value)}
            >
                <option value="en" lang="en">
                    English
                </option>
                <option value="zh" lang="zh-CN">
                    简体中文
                </option>
            </select>
            <select
                name="theme"
                aria-label={t.theme}
                title={t.theme}
                value={useStore(theme)}
                onChange={(event) => (theme.value = event.currentTarget.value as typeof theme.value)}
            >
                {THEMES.map((name) => (
                    <option value={name}>{t[name]}</option>
                ))}
            </select>
        </div>
    );
}
