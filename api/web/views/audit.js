// The audit trail, newest first, with a way to undo each write, and whether the trail verifies.
import { get, messageOf } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { ago, number } from "../core/format.js";
import { nowMs, server, watchServer } from "../core/server.js";
import { isPath } from "../core/subject.js";
import { badge, card, empty, heading, muted } from "../parts/blocks.js";
import { button, field, input } from "../parts/controls.js";
import { filters, liveArea } from "../parts/live.js";
import { keepPaging } from "../parts/pager.js";
import { readRevisions, revisionList } from "../parts/revisions.js";

const EVERY_MS = 3000;
const PAGE_SIZE = 50;

/**
 * Takes a plain date, and a time as this page prints it, both in UTC. The server judges the rest.
 * @param {string} text
 */
function asInstant(text) {
    const parts = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d)?)?(?: UTC)?$/i.exec(text);
    return parts ? `${parts[1]}T${parts[2] ?? "00:00"}${parts[3] ?? ":00"}Z` : text;
}

/**
 * A bare name, and the path of a whole user, also find that user's rules for tables.
 * @param {string} text
 */
function whose(text) {
    // The server takes a space in a subject only as a path has it.
    const subject = text.replaceAll(" ", "%20");
    if (/^users\/[^/]+$/.test(text)) return { subject, beneath: true };
    return isPath(text) || text === "settings" ? { subject } : { name: text };
}

/** @param {Verification} found */
function sealWords({ ok, verified, entries, revision, reason, rewound }) {
    const where = revision ? `At revision ${revision}: ` : "";
    if (ok === false) return [badge("bad", "The trail does not verify"), muted(where, reason)];
    if (rewound)
        return [
            badge("bad", "The trail was rewound"),
            muted(`It once reached revision ${rewound.revision}, with the head ${rewound.head}.`),
        ];
    if (ok === null) return [badge("plain", "The trail is not verified yet")];
    const counted = entries === undefined ? "" : `${number(entries)} entries, `;
    return [
        badge("good", "The trail verifies"),
        verified && muted(`${counted}checked ${ago(verified, nowMs())}`),
    ];
}

/**
 * The server verifies by itself, which reads the whole trail, so the page asks only when told to.
 * @param {AbortSignal} signal
 */
function seal(signal) {
    const element = h("div", { class: "inline seal", role: "group", "aria-label": "Seal" });
    /** @type {Verification | null} */
    let asked = null;
    let progress = "";

    async function verify() {
        if (progress === "Verifying…") return;
        progress = "Verifying…";
        show();
        try {
            asked = Object.assign(await get("v1/audit/verify", {}, signal), {
                verified: server.status?.now,
            });
            progress = "";
        } catch (error) {
            progress = messageOf(error);
        }
        show();
    }

    function show() {
        const own = server.status?.audit;
        const isNewer = Date.parse(own?.verified ?? "") > Date.parse(asked?.verified ?? "");
        const found = asked && !isNewer ? asked : own;
        render(
            element,
            found && [
                ...sealWords(found),
                progress && muted(progress),
                button("Verify now", verify),
            ],
        );
    }
    watchServer(show, signal);
    return element;
}

/** @type {import("../main.js").View} */
export function audit(query, signal) {
    const area = liveArea();
    /** @type {(label: string, name: string, placeholder: string) => HTMLElement} */
    const filter = (label, name, placeholder) =>
        field(label, input({ type: "search", name, value: query[name], placeholder }), "grow");
    const fields = [
        filter("Subject", "subject", "alice, users/alice or settings"),
        filter("Actor", "actor", "a token's name, local or sql"),
        filter("Since", "since", "2030-01-31"),
        filter("Before", "until", "2030-01-31 12:00 UTC"),
    ];
    /** @type {(values: Record<string, string>, after: string | null, turn: AbortSignal) =>
     *     Promise<Page & {content: HTMLElement}>} */
    async function draw({ subject, actor, since, until }, after, turn) {
        const times = { since: asInstant(since), until: asInstant(until) };
        const wanted = { ...whose(subject), actor, ...times, after, page_size: PAGE_SIZE };
        const { revisions, next } = await readRevisions(wanted, turn);
        const none = empty("No change matches.");
        return { next, content: revisions.length > 0 ? revisionList(revisions, PAGE_SIZE) : none };
    }
    const form = filters(fields, signal, (values, search) =>
        keepPaging(area, EVERY_MS, search, (after, turn) => draw(values, after, turn), "pages"),
    );
    return [
        heading(
            "Audit trail",
            "Every change, with who made it. Undoing one leaves later changes alone.",
            seal(signal),
        ),
        card(form, area),
    ];
}
