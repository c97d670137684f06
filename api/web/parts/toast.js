// Says what a write did. It stays until it is dismissed or the next one comes.
import { byId, h, render } from "../core/dom.js";
import { refresh } from "../core/poll.js";
import { button } from "./controls.js";

export const dismissToast = () => render(byId("toast"));

/**
 * Also has every view read again.
 * @type {(message: string, undo?: () => void) => void}
 */
export function announceWrite(message, undo) {
    const toast = h(
        "div",
        { class: "toast" },
        h("span", {}, message),
        undo && button("Undo", undo),
        button("Dismiss", dismissToast),
    );
    dismissToast();
    render(byId("toast"), toast);
    refresh();
}
