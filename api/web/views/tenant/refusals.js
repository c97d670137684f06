// When a tenant was refused, and by what.
import { h } from "../../core/dom.js";
import { instant, number, plural } from "../../core/format.js";
import { MINUTE_MS, timeOf } from "../../core/history.js";
import { readRefusals, REFUSAL_DAYS } from "../../core/refusals.js";
import { nowMs } from "../../core/server.js";
import { badge, card, cardHead, empty, limitLabel, muted } from "../../parts/blocks.js";
import { gapsNote } from "../../parts/gaps.js";
import { liveArea } from "../../parts/live.js";
import { keepDrawingHistory } from "../../parts/recorded.js";
import { table } from "../../parts/table.js";
import { subjectLink } from "../../parts/tenant_link.js";

const EVERY_MS = 5000;
const MOST_SPELLS = 8;

/** @type {Record<string, string>} */
const REASONS = {
    quota_exceeded: "A limit had no room",
    blocked: "A limit of 0",
    no_slot: "Every slot was held",
    region_unavailable: "The region was quarantined",
};

/** @typedef {import("../../core/allowances.js").Tenant} Tenant */
/** @typedef {import("../../core/refusals.js").Spell} Spell */

/** @param {Spell} spell */
function when({ fromMs, toMs }) {
    const [from, last] = [timeOf(fromMs), timeOf(toMs - MINUTE_MS)];
    const isToday = from.slice(0, 10) === timeOf(nowMs()).slice(0, 10);
    const lastDay = last.slice(0, 10) === from.slice(0, 10) ? "" : `${last.slice(0, 10)} `;
    return h(
        "span",
        { class: "inline" },
        `${isToday ? "Today" : from.slice(0, 10)} ${from.slice(11, 16)}`,
        last !== from && ` to ${lastDay}${last.slice(11, 16)}`,
        toMs > nowMs() && badge("bad", "this minute"),
    );
}

/** @param {Spell} spell */
const cause = ({ limit, reason, shadow }) =>
    limit
        ? limitLabel({ ...limit, layer: "limits" }, shadow && badge("plain", "only on trial"))
        : (REASONS[reason] ?? reason);

/** @param {Spell} spell */
const count = (spell) =>
    spell.shadow ? muted(`would be ${number(spell.count)}`) : number(spell.count);

/** @param {Spell[]} spells */
const listing = (spells) =>
    table("Refusals", spells, (s) => JSON.stringify([s.fromMs, s.reason, s.shadow, s.limit]), [
        { title: "When, in UTC", cell: when },
        { title: "By the limit, as it was then", kind: "wide", cell: cause },
        { title: "Set by", cell: (s) => (s.limit ? subjectLink(s.limit.subject) : muted("–")) },
        { title: "Checks refused", kind: "number", cell: count },
    ]);

/** @type {(tenant: Tenant, signal: AbortSignal) => Promise<import("../../core/dom.js").Child>} */
async function draw(tenant, signal) {
    const { spells, total, extent, isNarrowed } = await readRefusals(tenant, signal);
    const hidden = spells.length - MOST_SPELLS;
    const remarks = [
        `${plural(total, "check")} refused in ${REFUSAL_DAYS} days. `,
        isNarrowed && `The list starts at ${instant(extent.from)}. `,
        extent.next !== null && "There were too many to read them all. ",
        hidden > 0 && `It leaves out ${plural(hidden, "earlier spell")}. `,
        tenant.level !== "user" &&
            `Listed are those by limits that name this ${tenant.level}. ` +
                "Those by a default, a plan or another level are recorded under each user.",
    ];
    return [
        spells.length > 0 && listing(spells.slice(0, MOST_SPELLS)),
        spells.length > 0 || total > 0
            ? h("p", { class: "footnote" }, remarks)
            : empty(`Nothing was refused in the last ${REFUSAL_DAYS} days.`),
        gapsNote(extent),
    ];
}

/** @type {(tenant: Tenant, signal: AbortSignal) => HTMLElement} */
export function refusalsCard(tenant, signal) {
    const area = liveArea();
    keepDrawingHistory(area, EVERY_MS, signal, () => draw(tenant, signal));
    return card(cardHead("Refusals"), area);
}
