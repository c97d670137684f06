// A list that chooses what one card shows. Unlike a form of filters, it leaves the rest of the
// address alone.
import { currentAddress, rememberQuery } from "../core/address.js";
import { field, select } from "./controls.js";
import { turns } from "./live.js";

/**
 * Calls `start` with the value now, and whenever it changes. `key` is its name in the address.
 * @type {(label: string, key: string, choices: Record<string, string>, signal: AbortSignal, start:
 *     (value: string, signal: AbortSignal) => void) => HTMLElement}
 */
export function choice(label, key, choices, signal, start) {
    const list = select(choices, currentAddress().query[key]);
    const nextTurn = turns(signal);
    list.addEventListener("input", () => {
        rememberQuery({ ...currentAddress().query, [key]: list.value });
        start(list.value, nextTurn());
    });
    start(list.value, nextTurn());
    return field(label, list);
}
