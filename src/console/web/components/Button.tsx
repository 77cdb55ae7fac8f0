// A Button acts; a LinkButton goes somewhere.

import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";
import "./controls.css";

interface Look {
    kind?: "plain" | "primary" | "danger" | "quiet";
    icon?: IconName;
    /** Names a button that has only an icon. */
    label?: string;
    children?: ComponentChildren;
}

function attributes({ kind = "plain", label, children }: Look) {
    return { class: `button button-${kind}${children ? "" : " button-icon"}`, title: label, "aria-label": label };
}

export function Button(props: Look & { onClick?: () => void; disabled?: boolean; submit?: boolean }) {
    return (
        <button
            {...attributes(props)}
            type={props.submit ? "submit" : "button"}
            disabled={props.disabled}
            onClick={props.onClick}
        >
            {props.icon && <Icon name={props.icon} />}
            {props.children}
        </button>
    );
}

export function LinkButton(props: Look & { href: string; download?: string }) {
    return (
        <a {...attributes(props)} href={props.href} download={props.download}>
            {props.icon && <Icon name={props.icon} />}
            {props.children}
        </a>
    );
}
