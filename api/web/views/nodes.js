// The primary and what it relies on, its followers, and the deletions that some have yet to confirm.
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago, duration, plural } from "../core/format.js";
import { isFollower, nowMs, server } from "../core/server.js";
import { badge, card, cardHead, empty, heading, muted, name } from "../parts/blocks.js";
import { keepDrawing, liveArea } from "../parts/live.js";
import { keepPaging } from "../parts/pager.js";
import { table } from "../parts/table.js";
import { subjectLink } from "../parts/tenant_link.js";

const EVERY_MS = 2000;
const PAGE_SIZE = 25;
/** Less than this is lost in the time that a message takes. */
const NOTABLE_SKEW_MS = 1000;
const ONLY_PRIMARY = "Only the primary knows this.";

/** @typedef {import("../core/dom.js").Child} Child */

/** @type {Record<string, [import("../parts/blocks.js").Tone, string]>} */
const DELETION_STATES = {
    successful: ["good", "it has deleted the quota"],
    started: ["warn", "it is being told"],
    ineligible: ["bad", "offline or in error: it keeps the quota until it can be told"],
};

/** @param {number} ms */
function skew(ms) {
    const words = ms === 0 ? "none" : `${duration(Math.abs(ms))} ${ms > 0 ? "ahead" : "behind"}`;
    return Math.abs(ms) >= NOTABLE_SKEW_MS ? badge("warn", words) : muted(words);
}

/** @type {(service: {up: boolean, error: string | null}, remark: Child) => Child} */
const health = ({ up, error }, remark) =>
    up ? [badge("good", "up"), ...[remark].flat()] : [badge("bad", "out of reach"), muted(error)];

/** @param {Status} status */
function clusterFacts({ primary, node_id, fenced, epoch, revision, etcd, redis, clock_skew_ms }) {
    /** @type {[string, Child][]} */
    const facts = [
        [
            "Primary",
            primary
                ? [name(primary.url ?? "none"), !primary.in_touch && badge("bad", "out of touch")]
                : [name(node_id), fenced ? badge("bad", "takes no writes") : muted("this node")],
        ],
        ["Epoch", String(epoch)],
        ["Revision", String(revision)],
        [
            "etcd",
            etcd
                ? health(etcd, muted(`revision ${etcd.acknowledged_revision} acknowledged`))
                : muted("not used: failover is by hand"),
        ],
        [
            "Redis",
            redis
                ? health(redis, [muted("skew:"), skew(redis.clock_skew_ms)])
                : muted("not used: nodes split cluster limits"),
        ],
        ["Largest clock skew", primary ? muted("see the primary") : skew(clock_skew_ms ?? 0)],
    ];
    const items = facts.map(([title, value]) =>
        h("div", {}, h("dt", {}, title), h("dd", { class: "inline" }, value)),
    );
    return h("dl", { class: "particulars" }, items);
}

/** @param {Follower} node */
function state({ online, stopped, counted }) {
    if (online) return badge("good", "online");
    const share = muted(counted ? " still counts as a node" : " no longer counts");
    return [stopped ? badge("warn", "stopped") : badge("bad", "offline"), share];
}

/**
 * A lag of 0 means only that nothing is known to be missing, so it is good news only from a node
 * that answers and takes this primary's changes.
 * @param {Follower} node
 */
function lag({ lag: behind, online, error }) {
    if (server.status?.fenced || (online && error)) return badge("bad", "not following");
    if (behind > 0) return badge("warn", `${plural(behind, "revision")} behind`);
    return online ? badge("good", "up to date") : badge("plain", "nothing missed");
}

/** @param {AbortSignal} signal */
async function drawFollowers(signal) {
    if (isFollower()) return empty(ONLY_PRIMARY);
    /** @type {Nodes} */
    const { nodes } = await get("v1/nodes", {}, signal);
    if (nodes.length === 0) return empty("This server has no followers.");
    return table("Followers", nodes, (node) => node.id, [
        { title: "Node", cell: (node) => name(node.id) },
        { title: "State", cell: state },
        { title: "Revision", kind: "number", cell: (node) => String(node.revision) },
        { title: "Lag", cell: lag },
        {
            title: "Clock skew",
            cell: (node) => (node.online ? skew(node.clock_skew_ms) : muted("–")),
        },
        { title: "Address", cell: (node) => muted(node.url ?? "unknown") },
        { title: "Last error", kind: "wide", cell: (node) => node.error ?? muted("none") },
    ]);
}

/** @param {Deletion} deletion */
function progress({ nodes }) {
    const states = Object.entries(nodes).map(([id, word]) => {
        const [tone, meaning] = DELETION_STATES[word] ?? ["plain", ""];
        return h("li", { class: "inline" }, name(id), badge(tone, word), muted(meaning));
    });
    return h("ul", {}, states);
}

/** @type {(after: string | null, signal: AbortSignal) => Promise<Page & {content: HTMLElement}>} */
async function drawDeletions(after, signal) {
    if (isFollower()) return { next: null, content: empty(ONLY_PRIMARY) };
    /** @type {Page & {deletions: Deletion[]}} */
    const { deletions, next } = await get("v1/deletions", { after, page_size: PAGE_SIZE }, signal);
    if (deletions.length === 0)
        return { next, content: empty("No deletion is waiting for a node.") };
    const content = table("Unfinished deletions", deletions, (deletion) => deletion.subject, [
        { title: "Subject", cell: (deletion) => subjectLink(deletion.subject) },
        { title: "Deleted", cell: (deletion) => ago(deletion.time, nowMs()) },
        { title: "Nodes", kind: "wide", cell: progress },
    ]);
    return { next, content };
}

/** @type {import("../main.js").View} */
export function nodes(_query, signal) {
    const [cluster, followers, deletions] = [liveArea(), liveArea(), liveArea()];
    keepDrawing(cluster, EVERY_MS, signal, async () =>
        clusterFacts(await get("v1/status", {}, signal)),
    );
    keepDrawing(followers, EVERY_MS, signal, () => drawFollowers(signal));
    keepPaging(deletions, EVERY_MS, signal, drawDeletions);
    return [
        heading(
            "Nodes",
            "A node enforces the quotas that it has. One that is behind catches up when it can.",
        ),
        card(cluster),
        card(cardHead("Followers"), followers),
        card(cardHead("Unfinished deletions"), deletions),
    ];
}
