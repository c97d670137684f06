// Limits that would have fitted a tenant's traffic, or most of a plan's holders'.
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, quantity, rate } from "../core/format.js";
import { isCeiling } from "../core/server.js";
import { isPlan } from "../core/subject.js";
import { openAdoption } from "../dialogs/adopt.js";
import { card, cardHead, empty, limitLabel, muted, name } from "./blocks.js";
import { writeButton } from "./controls.js";
import { liveArea } from "./live.js";
import { keepDrawingHistory } from "./recorded.js";
import { table } from "./table.js";

const EVERY_MS = 60_000;
const MOST_NAMED = 3;
/** @type {Record<string, string>} */
const PERIOD_WORDS = { sec: "second", min: "minute" };

/** @param {Suggestion} suggestion */
function evidence({ type, limit, evidence: { holders, p95, busiest, from } }) {
    const since = muted(`since ${from.slice(0, 10)}`);
    if (holders === 1)
        return [
            `Its busiest ${PERIOD_WORDS[limit.per] ?? limit.per} had ${quantity(type, busiest)} `,
            since,
        ];
    const most = `95% of ${number(holders)} holders stayed within ${quantity(type, p95)}`;
    return [`${most} `, since];
}

/** @param {Suggestion} suggestion */
function whoIsOver({ over, over_count }) {
    if (over_count === 0) return muted("nobody");
    const named = over.slice(0, MOST_NAMED).map((one) => one.name);
    const rest = over_count - named.length;
    return [name(named.join(", ")), rest > 0 && muted(` and ${number(rest)} more`)];
}

/** @type {(path: string, suggestions: Suggestion[]) => HTMLElement} */
function listing(path, suggestions) {
    /** @param {Suggestion} one */
    const adopter = (one) =>
        writeButton("Apply…", () => openAdoption(path, one), {
            "aria-label": `Apply ${one.type} ${rate({ type: one.type, ...one.limit })}`,
        });
    /** @type {(import("./table.js").Column<Suggestion> | false)[]} */
    const columns = [
        { title: "Limit", cell: (s) => limitLabel({ ...s.limit, type: s.type, layer: "limits" }) },
        { title: "Because", kind: "wide", cell: evidence },
        isPlan(path) && { title: "Would have refused", cell: whoIsOver },
        !isCeiling(path) && { title: "Actions", kind: "actions", cell: adopter },
    ];
    const keyOf = (/** @type {Suggestion} */ one) => `${one.type} ${one.limit.per}`;
    return table(
        "Suggested limits",
        suggestions,
        keyOf,
        columns.filter((column) => column !== false),
    );
}

/** @type {(path: string, signal: AbortSignal) => HTMLElement} */
export function suggestionsCard(path, signal) {
    const area = liveArea();
    keepDrawingHistory(area, EVERY_MS, signal, async () => {
        /** @type {Suggestions} */
        const { suggestions, notes } = await get("v1/suggest", { subject: path }, signal);
        return [
            suggestions.length > 0
                ? listing(path, suggestions)
                : empty("There has been too little traffic to suggest a limit."),
            notes.length > 0 && h("p", { class: "footnote" }, notes.join(" ")),
        ];
    });
    const basis = muted("They fit the last 7 days, with room to spare");
    return card(cardHead("Suggested limits", basis), area);
}
