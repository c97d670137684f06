// The latest changes: all of them, or one subject's.
import { linkTo } from "../core/address.js";
import { h } from "../core/dom.js";
import { card, cardHead, empty } from "./blocks.js";
import { keepDrawing, liveArea } from "./live.js";
import { readRevisions, revisionList } from "./revisions.js";

const EVERY_MS = 3000;
const RECENT = { entries: 30, revisions: 3, changesEach: 3 };

/** @type {(title: string, subject: string | null, signal: AbortSignal) => HTMLElement} */
export function changesCard(title, subject, signal) {
    const area = liveArea();
    keepDrawing(area, EVERY_MS, signal, async () => {
        const beneath = subject?.startsWith("users/");
        const query = { subject, beneath, page_size: RECENT.entries };
        const revisions = (await readRevisions(query, signal)).revisions.slice(0, RECENT.revisions);
        if (revisions.length === 0) return empty("Nothing has been changed yet.");
        return revisionList(revisions, RECENT.changesEach);
    });
    const all = h("a", { href: linkTo("audit", { subject }) }, "All changes");
    return card(cardHead(title, all), area);
}
