// Walks a list by its cursors, one page at a time, however long it is.
import { currentAddress, rememberQuery } from "../core/address.js";
import { h } from "../core/dom.js";
import { muted } from "./blocks.js";
import { button } from "./controls.js";
import { keepDrawing, turns } from "./live.js";

/** @typedef {import("../core/dom.js").Child} Child */

/**
 * Keeps drawing the page that is open.
 * @param {HTMLElement} area
 * @param {number} everyMs
 * @param {AbortSignal} signal
 * @param {(after: string | null, signal: AbortSignal) => Promise<Page & {content: Child}>} draw
 * @param {string} [parameter] of the address, which then keeps the place through a reload or a link
 */
export function keepPaging(area, everyMs, signal, draw, parameter) {
    const nextTurn = turns(signal);

    /** @param {string[]} cursors one for each page before this */
    function open(cursors) {
        const turn = nextTurn();
        keepDrawing(area, everyMs, turn, async () => {
            const { content, next } = await draw(cursors.at(-1) ?? null, turn);
            const back = cursors.length > 0 ? cursors.slice(0, -1) : null;
            const forth = next === null ? null : [...cursors, next];
            const number = muted(`Page ${cursors.length + 1}`);
            const steps = [step("Previous", back), number, step("Next", forth)];
            return [...[content].flat(), (back || forth) && h("div", { class: "pager" }, steps)];
        });
    }

    /**
     * At either end it stays focusable, so that a keyboard keeps its place.
     * @type {(label: string, cursors: string[] | null) => HTMLElement}
     */
    const step = (label, cursors) =>
        button(label, () => cursors && turnTo(cursors), { "aria-disabled": String(!cursors) });

    /** @param {string[]} cursors */
    function turnTo(cursors) {
        if (parameter) rememberQuery({ ...currentAddress().query, [parameter]: cursors.join(" ") });
        if (area.getBoundingClientRect().top < 0) area.parentElement?.scrollIntoView();
        open(cursors);
    }

    open((parameter && currentAddress().query[parameter]?.split(" ")) || []);
}
