// The first page of an incident: traffic, who causes it, and what was changed last. For a token
// with a scope it is that team's or tenant's own page.
import { linkTo } from "../core/address.js";
import { h } from "../core/dom.js";
import { scopeTenants } from "../core/scope.js";
import { server } from "../core/server.js";
import { heading, name } from "../parts/blocks.js";
import { changesCard } from "../parts/recent.js";
import { firstLimit } from "./first_limit.js";
import { talkersCard } from "./talkers.js";
import { tenantPage } from "./tenant.js";
import { trafficCard } from "./traffic.js";

/** @type {import("../main.js").View} */
function ownPage(query, signal) {
    const tenants = scopeTenants();
    const shown = tenants.find((one) => query[one.level] === one.name) ?? tenants.at(0);
    if (!shown) {
        const summary = `This token sees only ${server.me?.scope?.join(", ")}.`;
        const link = h("a", { href: linkTo("buckets") }, "See what is left");
        return [heading("Your quotas", summary, link), changesCard("Changes", null, signal)];
    }
    const links = tenants.map((one) =>
        h(
            "a",
            {
                href: linkTo("", { [one.level]: one.name }),
                "aria-current": one === shown && "true",
            },
            name(one.name),
        ),
    );
    const switcher = h("nav", { class: "switcher", "aria-label": "Your tenants" }, links);
    const tables =
        shown.level === "namespace" ? talkersCard({ by: "table", ...query }, signal) : [];
    const page = tenantPage(shown, signal, ...tables);
    return tenants.length > 1 ? [switcher, ...page] : page;
}

/** @type {import("../main.js").View} */
export function overview(query, signal) {
    if (server.me?.scope) return ownPage(query, signal);
    return [
        h("h1", { class: "unseen" }, "Overview"),
        firstLimit(signal),
        trafficCard(signal),
        ...talkersCard(query, signal),
        changesCard("Recent changes", null, signal),
    ];
}
