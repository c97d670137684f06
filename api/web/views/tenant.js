// One tenant's page: what a support call about them needs.
import { linkTo } from "../core/address.js";
import { pathTo } from "../core/allowances.js";
import { h } from "../core/dom.js";
import { isInScope } from "../core/scope.js";
import { LEVELS } from "../core/subject.js";
import { badge, card, empty, heading, name } from "../parts/blocks.js";
import { changesCard } from "../parts/recent.js";
import { suggestionsCard } from "../parts/suggestions.js";
import { allowancesCard } from "./tenant/allowances.js";
import { factsRow, tenantActions } from "./tenant/facts.js";
import { refusalsCard } from "./tenant/refusals.js";
import { useCard } from "./tenant/use.js";

/** @typedef {import("../core/allowances.js").Tenant} Tenant */

/**
 * `extras` go after the charts.
 * @type {(tenant: Tenant, signal: AbortSignal, ...extras:
 *     HTMLElement[]) => HTMLElement[]}
 */
export function tenantPage(tenant, signal, ...extras) {
    document.title = `${tenant.name} · quotad`;
    const title = h("h1", {}, name(tenant.name), " ", badge("plain", tenant.level));
    return [
        h("div", { class: "heading tenant" }, title, tenantActions(tenant, signal)),
        factsRow(tenant, signal),
        useCard(tenant, signal),
        ...extras,
        allowancesCard(tenant, signal),
        refusalsCard(tenant, signal),
        suggestionsCard(pathTo(tenant), signal),
        changesCard("Changes", pathTo(tenant), signal),
    ];
}

/** @type {import("../main.js").View} */
export function tenant(query, signal) {
    const level = LEVELS.find((one) => query[one]);
    if (!level || query[level] === "*")
        return [heading("Tenants", "Find one by name in the search box. The / key leads there.")];
    const isShort = level === "table" && !query.table.includes(":");
    const whom = { level, name: isShort ? `default:${query.table}` : query[level] };
    if (isInScope(whom)) return tenantPage(whom, signal);
    const rules = { by: level, match: "exact", name: whom.name };
    return [
        heading(whom.name, `This ${level} as a whole is outside your token's scope.`),
        card(empty(h("a", { href: linkTo("quotas", rules) }, "See your own quotas that name it"))),
    ];
}
