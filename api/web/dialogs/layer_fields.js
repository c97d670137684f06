// The editor's fields for one layer of a quota: its limits, its shadow limits or its override.
import { h } from "../core/dom.js";
import { instant, left } from "../core/format.js";
import { nowMs } from "../core/server.js";
import { muted } from "../parts/blocks.js";
import { button, checkbox, field, input, ticked } from "../parts/controls.js";
import { limitFields } from "./limit_fields.js";
import { noteEdit } from "./dialog.js";

/** @typedef {ReturnType<typeof limitFields>} Row */

/**
 * @param {{title: string, hint: string, adder: string}} words
 * @param {Limits} [limits]
 * @param {HTMLElement} [extras] shown only while there are limits
 */
export function layerFields({ title, hint, adder }, limits = {}, extras) {
    /** @type {Set<Row>} */
    const rows = new Set();
    const list = h("div", { class: "layer-list" });
    const addButton = button(adder, () => {
        add("request_number").focus();
        noteEdit(list);
    });
    const head = h(
        "div",
        { class: "layer-head" },
        h("div", {}, h("h3", {}, title), muted(hint)),
        addButton,
    );
    const element = h(
        "div",
        { class: "layer", role: "group", "aria-label": title },
        head,
        list,
        extras,
    );
    const fitExtras = () => extras?.toggleAttribute("hidden", rows.size === 0);

    /**
     * @param {string} type
     * @param {Limit} [limit]
     */
    function add(type, limit) {
        const row = limitFields(type, limit, () => {
            remove(row);
            addButton.focus();
            noteEdit(list);
        });
        rows.add(row);
        list.append(row.element);
        fitExtras();
        return row;
    }

    /** @param {Row} gone */
    function remove(gone) {
        rows.delete(gone);
        gone.element.remove();
        fitExtras();
    }

    /** Null if there are none. */
    function read() {
        /** @type {Record<string, object[]>} */
        const types = {};
        for (const { type, limit } of [...rows].map((row) => row.read()))
            (types[type] ??= []).push(limit);
        return rows.size > 0 ? types : null;
    }

    for (const [type, ofType] of Object.entries(limits)) ofType.forEach((one) => add(type, one));
    fitExtras();
    return { element, read, add, remove };
}

/** @param {Quota["override"]} override */
export function overrideFields(override) {
    const length = input({ value: !override && "1h", placeholder: override ? "as it is" : "1h" });
    const replace = checkbox(override?.replace ?? false);
    const extras = h(
        "div",
        { class: "fields" },
        field("Ends after (15m, 1h, 7d)", length),
        ticked(replace, "Suspend the usual limits of these types"),
    );
    const hint = override
        ? `Ends at ${instant(override.until)}, with ${left(override.until, nowMs())}.`
        : "Temporary, and on top of all else.";
    const words = { title: "Override", hint, adder: "Add an override limit" };
    const layer = layerFields(words, override?.limits, extras);

    function read() {
        const limits = layer.read();
        const typed = length.value.trim();
        const end = typed && { for: typed, until: undefined };
        return limits && { ...override, ...end, limits, replace: replace.checked };
    }
    return { element: layer.element, read };
}
