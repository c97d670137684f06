// Audit entries, newest first, gathered into the writes that made them.
import { currentAddress, linkTo } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago, instant, number } from "../core/format.js";
import { isCeiling, nowMs } from "../core/server.js";
import { openUndo } from "../dialogs/undo.js";
import { badge, muted, name } from "./blocks.js";
import { changeList } from "./changes.js";
import { writeButton } from "./controls.js";

/** @typedef {{entries: AuditEntry[], summary?: RevisionSummary, mayGoOn: boolean}} Revision */

/** @type {(page: AuditPage) => Revision[]} */
export function revisionsOf({ entries, revisions, next }) {
    const numbers = [...new Set(entries.map((entry) => entry.revision))];
    return numbers.map((one) => ({
        entries: entries.filter((entry) => entry.revision === one).reverse(),
        summary: revisions?.find(({ revision }) => revision === one),
        mayGoOn: next !== null && one === numbers.at(-1),
    }));
}

/**
 * @type {(query: import("../core/api.js").Query, signal: AbortSignal) => Promise<Page & {revisions:
 *     Revision[]}>}
 */
export async function readRevisions(query, signal) {
    /** @type {AuditPage} */
    const page = await get("v1/audit", { ...query, order: "desc", summary: true }, signal);
    return { next: page.next, revisions: revisionsOf(page) };
}

/** @param {string} time */
function skipLink(time) {
    const { view, query } = currentAddress();
    const kept = view === "audit" ? { ...query, pages: null } : {};
    return h("a", { href: linkTo("audit", { ...kept, until: time }) }, "Skip to earlier revisions");
}

/** @type {(revision: Revision, isPart: boolean) => import("../core/dom.js").Child} */
function undoOffer({ entries, summary }, isPart) {
    const [{ revision, layer, actor }] = entries;
    if (entries.some(({ subject }) => isCeiling(subject))) return null;
    if (layer === "usage" || actor === "expiry") return null;
    if (summary?.undone_in) return badge("plain", `undone in revision ${summary.undone_in}`);
    if (summary?.ended) return badge("plain", "ended");
    const words = isPart && summary ? `Undo all ${number(summary.change_count)}` : "Undo";
    const label =
        words === "Undo" ? `Undo revision ${revision}` : `${words} of revision ${revision}`;
    return writeButton(words, () => openUndo(revision), { "aria-label": label });
}

/** @type {(revision: Revision, mostChanges: number) => HTMLElement} */
function item(one, mostChanges) {
    const { revision, time, actor, comment } = one.entries[0];
    const shown = one.entries.slice(0, mostChanges);
    const count = one.summary?.change_count ?? one.entries.length;
    const isPart = shown.length < count;
    return h(
        "li",
        { "data-key": revision },
        h(
            "div",
            { class: "who" },
            h("strong", {}, `Revision ${revision}`),
            muted("by ", name(actor), `, ${ago(time, nowMs())}`),
            h("time", { class: "muted", datetime: time }, instant(time)),
        ),
        h(
            "div",
            { class: "what" },
            comment && h("p", { class: "comment" }, h("bdi", {}, comment)),
            isPart && h("p", {}, muted(`${number(shown.length)} of ${number(count)} changes`)),
            changeList(shown, 0, true),
            one.mayGoOn && isPart && one.entries.length >= mostChanges && skipLink(time),
        ),
        undoOffer(one, isPart),
    );
}

/** @type {(revisions: Revision[], mostChanges: number) => HTMLElement} */
export const revisionList = (revisions, mostChanges) =>
    h(
        "ol",
        { class: "revisions" },
        revisions.map((revision) => item(revision, mostChanges)),
    );
