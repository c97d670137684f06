// Parts of a page that keep themselves up to date.
import { rememberQuery } from "../core/address.js";
import { hasStatus, messageOf, NO_ANSWER } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { poll } from "../core/poll.js";
import { isScoped, server, watchServer } from "../core/server.js";
import { empty, notice } from "./blocks.js";

const TYPING_PAUSE_MS = 250;

/** @typedef {import("../core/dom.js").Child} Child */

export const liveArea = () => h("div", { class: "live" }, empty("Loading…"));

/**
 * Shows in `area` what `draw` gives, again and again.
 * @type {(area: HTMLElement, everyMs: number, signal: AbortSignal, draw: () => Promise<Child>) =>
 *     void}
 */
export function keepDrawing(area, everyMs, signal, draw) {
    let hasDrawn = false;

    /** The banner says more. What the area showed before was for other filters, or "Loading…". */
    function showAbsence() {
        const why = server.tokenTrouble
            ? "Sign in to see this."
            : "Waiting for the server to answer.";
        render(area, empty(why));
        area.removeAttribute("aria-busy");
    }

    async function redraw() {
        // Until the first heartbeat we know neither the server's time nor whether it wants a token.
        if (!server.me) return;
        try {
            const content = await draw();
            if (signal.aborted) return;
            hasDrawn = true;
            render(area, content);
            area.classList.remove("stale");
        } catch (error) {
            if (signal.aborted) return;
            // A banner tells of these, and the last figures are worth more than a second notice.
            const isTold = hasStatus(error, NO_ANSWER, 401);
            area.classList.toggle("stale", isTold);
            if (isTold && !hasDrawn) showAbsence();
            else if (isScoped() && hasStatus(error, 403))
                render(area, empty(`This is closed to your token: ${messageOf(error)}.`));
            else if (!isTold) render(area, notice("bad", messageOf(error)));
        }
        area.removeAttribute("aria-busy");
    }
    area.setAttribute("aria-busy", "true");
    watchServer(
        () => !hasDrawn && (server.trouble || server.tokenTrouble) && showAbsence(),
        signal,
    );
    void poll(redraw, everyMs, signal);
}

/**
 * Each call ends the signal that the call before it gave.
 * @type {(parent: AbortSignal) => () => AbortSignal}
 */
export function turns(parent) {
    let current = new AbortController();
    return () => {
        current.abort();
        current = new AbortController();
        return AbortSignal.any([parent, current.signal]);
    };
}

/**
 * A form that calls `start` with its values: now, and whenever they change.
 * @type {(fields: Child, signal: AbortSignal, start: (values: Record<string, string>, signal:
 *     AbortSignal) => void) => HTMLFormElement}
 */
export function filters(fields, signal, start) {
    const form = h("form", { class: "filters" }, fields);
    const nextTurn = turns(signal);
    const values = () =>
        Object.fromEntries([...new FormData(form)].map(([key, value]) => [key, `${value}`.trim()]));
    let timer = 0;
    function restart() {
        clearTimeout(timer);
        if (signal.aborted) return;
        rememberQuery(values());
        start(values(), nextTurn());
    }
    form.addEventListener("input", (event) => {
        clearTimeout(timer);
        timer = setTimeout(restart, event instanceof InputEvent ? TYPING_PAUSE_MS : 0);
    });
    form.addEventListener("submit", (event) => {
        event.preventDefault();
        restart();
    });
    start(values(), nextTurn());
    return form;
}
