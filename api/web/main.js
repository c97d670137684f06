// Starts the dashboard, and shows the view that the address names.
import { currentAddress, linkTo } from "./core/address.js";
import { byId, h, render } from "./core/dom.js";
import { connect, isScoped, server, watchServer } from "./core/server.js";
import { openSignIn } from "./dialogs/dialog.js";
import { badge, card, empty, heading } from "./parts/blocks.js";
import { button } from "./parts/controls.js";
import { finder } from "./parts/finder.js";
import { showStanding } from "./parts/standing.js";
import { audit } from "./views/audit.js";
import { buckets } from "./views/buckets.js";
import { explain } from "./views/explain.js";
import { nodes } from "./views/nodes.js";
import { overview } from "./views/overview.js";
import { plans } from "./views/plans.js";
import { quotas } from "./views/quotas.js";
import { settings } from "./views/settings.js";
import { signals } from "./views/signals.js";
import { tenant } from "./views/tenant.js";

/**
 * Builds a page, whose polling stops with `signal`.
 * @typedef {(query: Record<string, string>, signal: AbortSignal) => HTMLElement[]} View
 */

/**
 * @typedef {object} Route
 * @property {string} id
 * @property {string} title
 * @property {View} view
 * @property {string} [scopedTitle] for a token with a scope, which gets only a part of the view
 * @property {boolean} [concernsAll] whether its routes are closed to a token with a scope
 * @property {() => boolean} [hasTab]
 */

const hasPeers = () =>
    Boolean(server.followers.length || server.refusedNode || server.status?.etcd);

/** @type {Route[]} */
const ROUTES = [
    { id: "", title: "Overview", view: overview },
    { id: "tenant", title: "Tenant", view: tenant, hasTab: () => false },
    { id: "quotas", title: "Quotas", view: quotas },
    { id: "plans", title: "Plans", view: plans, hasTab: () => !isScoped() },
    { id: "buckets", title: "Buckets", view: buckets },
    { id: "explain", title: "Explain", view: explain },
    { id: "signals", title: "Signals", view: signals, concernsAll: true },
    { id: "audit", title: "Audit", view: audit },
    { id: "nodes", title: "Nodes", view: nodes, concernsAll: true, hasTab: hasPeers },
    { id: "settings", title: "Settings", view: settings, scopedTitle: "Export" },
];

const currentRoute = () => ROUTES.find(({ id }) => id === currentAddress().view) ?? ROUTES[0];

/** @param {Route} route */
const isClosed = (route) => Boolean(route.concernsAll) && isScoped();

/** @param {Route} route */
const titleOf = (route) => (isScoped() && route.scopedTitle) || route.title;

/** @param {Route} route */
const closedPage = ({ title }) => [
    heading(title, "This view concerns every tenant, so a token with a scope cannot open it."),
    card(
        empty(
            h("a", { href: linkTo("") }, "Go to your own page"),
            " or ",
            button("Use another token", openSignIn),
        ),
    ),
];

function showNavigation() {
    const offline = server.followers.filter((node) => !node.online).length;
    const offered = ROUTES.filter((route) => !isClosed(route) && (route.hasTab?.() ?? true));
    const links = offered.map((route) =>
        h(
            "a",
            {
                href: linkTo(route.id),
                "aria-current": route === currentRoute() && "page",
                "data-key": route.id,
            },
            titleOf(route),
            route.view === nodes && offline > 0 && badge("bad", `${offline} offline`),
        ),
    );
    render(byId("navigation"), links);
}

let visit = new AbortController();
let shownScope = "";

const scope = () => JSON.stringify(server.me?.scope ?? null);

function showView() {
    const route = currentRoute();
    const { query } = currentAddress();
    visit.abort();
    visit = new AbortController();
    shownScope = scope();
    document.title = `${titleOf(route)} · quotad`;
    const page = isClosed(route) ? closedPage(route) : route.view(query, visit.signal);
    byId("view").replaceChildren(...page);
    showNavigation();
}

window.addEventListener("hashchange", () => {
    showView();
    byId("view").focus({ preventScroll: true });
    window.scrollTo(0, 0);
});
byId("finder").append(...finder());
// What one scope has read must not stay on show under another.
watchServer(() => (scope() === shownScope ? showNavigation() : showView()));
showStanding();
connect();
