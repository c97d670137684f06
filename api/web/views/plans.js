// The plans, and who holds each.
import { linkTo } from "../core/address.js";
import { get } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { left, plural, terms } from "../core/format.js";
import { planName, readPlans } from "../core/plans.js";
import { limitsOf, readQuota } from "../core/quotas.js";
import { isCeiling, isScoped, nowMs, watchServer } from "../core/server.js";
import { readable, segmentOf } from "../core/subject.js";
import { openEditor } from "../dialogs/editor.js";
import { badge, card, cardHead, empty, heading, limitLabel, muted, name } from "../parts/blocks.js";
import { writeButton } from "../parts/controls.js";
import { keepDrawing, liveArea } from "../parts/live.js";
import { keepPaging } from "../parts/pager.js";
import { changesCard } from "../parts/recent.js";
import { suggestionsCard } from "../parts/suggestions.js";
import { table } from "../parts/table.js";
import { subjectLink } from "../parts/tenant_link.js";

const EVERY_MS = 3000;
const PLANS_A_PAGE = 12;
const HOLDERS_NAMED = 5;
const HOLDERS_A_PAGE = 25;

/** @type {(plan: string, size: number, after: string | null, signal: AbortSignal) =>
 *     Promise<QuotaPage>} */
const readHolders = (plan, size, after, signal) =>
    get("v1/quotas", { plan, page_size: size, after }, signal);

/** @param {Quota} quota */
const limitLines = (quota) =>
    limitsOf(quota).map(({ layer, type, limit }) => {
        const until = layer === "override" && quota.override && left(quota.override.until, nowMs());
        const remarks = [...terms(type, limit), until].filter(Boolean).join(", ");
        return h("li", {}, limitLabel({ ...limit, type, layer }, remarks && muted(remarks)));
    });

/** @param {Quota} quota */
function termsOf(quota) {
    const lines = [
        ...limitLines(quota),
        quota.weight !== undefined && h("li", {}, muted("weight"), ` ${quota.weight}`),
        quota.bypass && h("li", {}, badge("plain", "bypass")),
    ];
    return lines.some(Boolean) ? h("ul", { class: "lines" }, lines) : muted("none");
}

/** @param {Quota} quota */
const editButton = (quota) =>
    !isCeiling(quota.subject) &&
    writeButton("Edit", () => openEditor(quota), {
        "aria-label": `Edit ${readable(quota.subject)}`,
    });

/** @type {(plan: Quota, holders: QuotaPage) => HTMLElement} */
function planCard(plan, { quotas, next }) {
    const href = linkTo("plans", { plan: planName(plan.subject) });
    const links = quotas.map(({ subject }) => subjectLink(subject));
    const count = next === null ? plural(quotas.length, "holder") : "Its first holders";
    return h(
        "section",
        { class: "card plan", "data-key": plan.subject },
        h(
            "div",
            { class: "card-head" },
            h("h2", {}, h("a", { href }, name(planName(plan.subject)))),
            editButton(plan),
        ),
        h("div", { class: "card-body" }, termsOf(plan)),
        h(
            "div",
            { class: "card-body" },
            h("h3", {}, quotas.length > 0 ? count : "No holders"),
            h("p", { class: "inline" }, links, next !== null && h("a", { href }, "and more")),
        ),
    );
}

/** @param {AbortSignal} signal */
function allPlans(signal) {
    const area = liveArea();
    keepPaging(area, EVERY_MS, signal, async (after, turn) => {
        const { quotas, next } = await readPlans(after, PLANS_A_PAGE, turn);
        const cards = await Promise.all(
            quotas.map(async (plan) =>
                planCard(
                    plan,
                    await readHolders(planName(plan.subject), HOLDERS_NAMED, null, turn),
                ),
            ),
        );
        const none = isScoped()
            ? "A token with a scope sees a plan from the page of a tenant who holds it."
            : "There are no plans yet. Make one for each tier, such as free and gold.";
        const content = cards.length > 0 ? h("div", { class: "plans" }, cards) : card(empty(none));
        return { next, content };
    });
    const actions = h("div");
    const adder = () =>
        writeButton("New plan", () => openEditor(null, "plans/"), { class: "primary" });
    watchServer(() => render(actions, !isScoped() && adder()), signal);
    const summary =
        "Limits under a name. Each holder has buckets of its own; one edit reaches all.";
    return [heading("Plans", summary, actions), area];
}

/** @type {(plan: string, signal: AbortSignal) => HTMLElement} */
function holdersCard(plan, signal) {
    const area = liveArea();
    keepPaging(area, EVERY_MS, signal, async (after, turn) => {
        const { quotas, next } = await readHolders(plan, HOLDERS_A_PAGE, after, turn);
        const listing = table("Holders", quotas, (quota) => quota.subject, [
            { title: "Holder", cell: (quota) => subjectLink(quota.subject) },
            { title: "Its own terms, which come first", kind: "wide", cell: termsOf },
            { title: "Actions", kind: "actions", cell: editButton },
        ]);
        const none = empty("Nobody holds it. Choose it in the editor of any quota.");
        return { next, content: quotas.length > 0 ? listing : none };
    });
    return card(cardHead(isScoped() ? "Holders within your scope" : "Holders"), area);
}

/** @type {(plan: string, signal: AbortSignal) => HTMLElement[]} */
function onePlan(plan, signal) {
    const path = segmentOf("plan", plan);
    const area = liveArea();
    keepDrawing(area, EVERY_MS, signal, async () => {
        const quota = await readQuota(path, signal);
        if (!quota) return empty("There is no such plan.");
        return [
            cardHead("Limits", !isScoped() && editButton(quota)),
            h("div", { class: "card-body" }, termsOf(quota)),
        ];
    });
    document.title = `${plan} · quotad`;
    const title = h("h1", {}, name(plan), " ", badge("plain", "plan"));
    const shared = [h("div", { class: "heading tenant" }, title), card(area)];
    if (isScoped()) return [...shared, holdersCard(plan, signal)];
    return [
        ...shared,
        holdersCard(plan, signal),
        suggestionsCard(path, signal),
        changesCard("Changes", path, signal),
    ];
}

/** @type {import("../main.js").View} */
export const plans = (query, signal) =>
    query.plan ? onePlan(query.plan, signal) : allPlans(signal);
