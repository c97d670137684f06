// The backends' strain, and the limits that it reduces.
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration, number } from "../core/format.js";
import { refresh } from "../core/poll.js";
import { server } from "../core/server.js";
import { card, empty, heading, layerBadge, muted, name } from "../parts/blocks.js";
import { button } from "../parts/controls.js";
import { keepDrawing, liveArea } from "../parts/live.js";
import { table } from "../parts/table.js";
import { subjectLink } from "../parts/tenant_link.js";

const EVERY_MS = 2000;
const MOST_LINES = 8;
const MOST_SIGNALS = 200;

/**
 * The lists that have been opened in full.
 * @type {Set<string>}
 */
const opened = new Set();

/**
 * `total` is more than the lines where the server has cut its own list short.
 * @type {(key: string, lines: import("../core/dom.js").Child[], total: number, none: string) =>
 *     HTMLElement}
 */
function shortList(key, lines, total, none) {
    if (total === 0) return muted(none);
    const isOpen = opened.has(key);
    const shown = isOpen ? lines : lines.slice(0, MOST_LINES);
    const rest = total - shown.length;
    function toggle() {
        if (!opened.delete(key)) opened.add(key);
        refresh();
    }
    const last = [
        rest > 0 && muted(`and ${number(rest)} more`),
        lines.length > MOST_LINES && button(isOpen ? "Show fewer" : "Show more", toggle),
    ];
    return h(
        "ul",
        {},
        shown.map((line) => h("li", { class: "inline" }, line)),
        last.some(Boolean) && h("li", { class: "inline", "data-key": "rest" }, last),
    );
}

/** Through Redis every node has every reading, and without it only those that it was sent. */
const isPartial = () =>
    !server.status?.redis?.up &&
    (server.followers.length > 0 || server.status?.role === "follower");

/** @param {Signal} signal */
function readings(signal) {
    const lines = signal.readings
        .toSorted((a, b) => b.value - a.value)
        .map(({ source, value, age_ms }) => [
            source && name(source),
            h("span", {}, number(value)),
            muted(`${duration(age_ms)} ago`),
        ]);
    return shortList(`readings ${signal.name}`, lines, lines.length, "no recent reading");
}

/** @param {Signal} signal */
function reductions({ name: signal, reduces, reduces_total }) {
    const lines = reduces.map((limit) => [
        subjectLink(limit.subject),
        muted(`${limit.type} per ${limit.per}`),
        layerBadge(limit.layer),
    ]);
    return shortList(`reduces ${signal}`, lines, reduces_total, "nothing");
}

/** @type {import("../main.js").View} */
export function signals(_query, signal) {
    const area = liveArea();
    keepDrawing(area, EVERY_MS, signal, async () => {
        /** @type {{signals: Signal[]}} */
        const { signals: all } = await get("v1/signals", {}, signal);
        const own = "These are this node's signals alone: without Redis, nodes do not share them.";
        const caveat = isPartial() && h("p", { class: "footnote" }, own);
        const none = "No signal has been reported. Backends send them with PUT /v1/signals/NAME.";
        if (all.length === 0) return [empty(none), caveat];
        all.sort((a, b) => b.reduces_total - a.reduces_total || a.name.localeCompare(b.name));
        return [
            table("Signals", all.slice(0, MOST_SIGNALS), (one) => one.name, [
                { title: "Signal", cell: (one) => name(one.name) },
                { title: "Value", kind: "number", cell: (one) => number(one.value) },
                { title: "Readings", kind: "wide", cell: readings },
                { title: "Reduces now", kind: "wide", cell: reductions },
            ]),
            all.length > MOST_SIGNALS &&
                h("p", { class: "footnote" }, `/v1/signals lists all ${number(all.length)}.`),
            caveat,
        ];
    });
    return [
        heading(
            "Signals",
            "A signal is its highest recent reading. While high, it reduces limits that name it.",
        ),
        card(area),
    ];
}
