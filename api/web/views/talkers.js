// The heaviest tenants, with what holds each of them back, and a way to throttle them.
import { linkTo } from "../core/address.js";
import { get, hasStatus } from "../core/api.js";
import { h } from "../core/dom.js";
import { left, number, plural, quantity, rate } from "../core/format.js";
import { getFromAllNodes } from "../core/nodes.js";
import { periodMs } from "../core/periods.js";
import { limitsOf, readQuota } from "../core/quotas.js";
import { isCeiling, isScoped, nowMs, server, watchServer } from "../core/server.js";
import { LEVELS, pathOf } from "../core/subject.js";
import { RATE_TYPES } from "../core/types.js";
import { liftButton } from "../dialogs/lift.js";
import { openThrottle } from "../dialogs/throttle.js";
import { badge, card, cardHead, empty, muted, searchFor } from "../parts/blocks.js";
import { field, select, writeButton } from "../parts/controls.js";
import { coverageNotes } from "../parts/coverage.js";
import { bar } from "../parts/gauge.js";
import { filters, keepDrawing, liveArea } from "../parts/live.js";
import { table } from "../parts/table.js";
import { subjectLink, tenantLink } from "../parts/tenant_link.js";

const EVERY_MS = 2000;
const ROWS = 10;
/** More are read than shown, so that a row which is held still keeps getting its figures. */
const ROWS_READ = 100;
const WINDOWS = { "1m": "minute", "1h": "hour", "1d": "day" };
const ORDERS = { rate: "busy now", total: "admitted", refused: "refused" };
const NODES = { all: "all", local: "this one" };

/** @typedef {import("../dialogs/throttle.js").Target} Target */

/** @param {Limit} limit */
const pace = ({ amount, per = "sec" }) => amount / periodMs(per);

/** @param {Limit[]} limits */
const slowest = (limits) => limits.toSorted((a, b) => pace(a) - pace(b)).at(0);

/**
 * Its own quota, in a few words. A default that covers it is not its own.
 * @param {Target} target
 */
function ownQuota({ quota, type }) {
    if (!quota) return muted("none");
    const { override, plan, bypass } = quota;
    const usual = slowest(quota.limits[type] ?? []);
    const temporary = slowest(override?.limits[type] ?? []);
    const overrideBinds =
        temporary && (override?.replace || !usual || pace(temporary) <= pace(usual));
    const others = limitsOf(quota).filter(
        (entry) => entry.type !== type || entry.layer === "shadow",
    );
    const href = linkTo("quotas", searchFor(quota.subject));
    /** @type {(...words: import("../core/dom.js").Child[]) => HTMLElement} */
    const line = (...words) => h("li", { class: "inline" }, ...words);
    return h(
        "ul",
        {},
        usual &&
            line(
                h("a", { href }, rate({ type, ...usual })),
                temporary && !overrideBinds && muted("binds"),
                temporary && override?.replace && muted("suspended"),
            ),
        override &&
            line(
                temporary && h("a", { href }, rate({ type, ...temporary })),
                usual && overrideBinds && muted("binds"),
                badge("warn", `override, ${left(override.until, nowMs())}`),
            ),
        plan && line(subjectLink(`plans/${plan}`, `plan ${plan}`)),
        bypass && line(badge("plain", "bypass")),
        !usual && others.length > 0 && line(h("a", { href }, plural(others.length, "other limit"))),
    );
}

/** @param {Target} target */
function refusals({ level, talker }) {
    if (talker.refused === 0) return muted("0");
    const href = linkTo("explain", { [level]: talker.name });
    return h("a", { href, class: "refusals", title: "Why?" }, number(talker.refused));
}

/** @param {Target} target */
function actions(target) {
    const { level, talker, quota } = target;
    if (talker.exempt) return badge("plain", "exempt");
    if (isCeiling(pathOf({ [level]: talker.name }))) return null;
    return [
        quota?.override && liftButton(quota),
        writeButton("Throttle for an hour", () => openThrottle(target), {
            "aria-label": `Throttle for an hour: ${talker.name}`,
        }),
    ];
}

/** @type {(top: Top, targets: Target[]) => HTMLElement} */
function ranking({ by, type }, targets) {
    const most = Math.max(1, ...targets.map(({ talker }) => talker.rate_per_min));
    /** @param {Target} target */
    const present = ({ talker }) =>
        h(
            "span",
            { class: "gauge" },
            bar(talker.rate_per_min / most, "good"),
            h("span", {}, `${quantity(type, talker.rate_per_min / 60)}/sec`),
        );
    return table("Top talkers", targets, ({ talker }) => talker.name, [
        { title: by, cell: ({ talker }) => tenantLink(by, talker.name) },
        { title: "Admitted now", kind: "wide", cell: present },
        { title: "Peak/sec", kind: "number", cell: (t) => quantity(type, t.talker.peak_per_sec) },
        { title: "Total", kind: "number", cell: (t) => quantity(type, t.talker.total) },
        { title: "Refused", kind: "number", cell: refusals },
        { title: "Own quota", cell: ownQuota },
        { title: "Actions", kind: "actions", cell: actions },
    ]);
}

/**
 * Keeps each name in its row, so that a click lands on the one that was aimed at. Newcomers go last.
 * @type {(shown: Talker[], ranked: Talker[]) => Talker[]}
 */
function holdStill(shown, ranked) {
    const gone = { total: 0, peak_per_sec: 0, rate_per_min: 0, refused: 0 };
    const held = shown
        .slice(0, 2 * ROWS)
        .map((old) => ranked.find(({ name }) => name === old.name) ?? { ...old, ...gone });
    const newcomers = ranked.slice(0, ROWS).filter((one) => !held.includes(one));
    return [...held, ...newcomers];
}

/** @type {(values: Record<string, string>, area: HTMLElement, signal: AbortSignal) => void} */
function keepRanking({ nodes, ...values }, area, signal) {
    /** @type {Talker[]} */
    let shown = [];
    const isAimedAt = () => matchMedia("(hover: hover)").matches && area.matches(":hover");

    keepDrawing(area, EVERY_MS, signal, async () => {
        const query = { ...values, rates: true, limit: ROWS_READ };
        /** @type {Top} */
        const top = await (nodes === "local" ? get : getFromAllNodes)("v1/top", query, signal);
        const held = holdStill(shown, top.top);
        // A token with a scope may see a name in top, and yet not its quota.
        const unseen = (/** @type {unknown} */ error) =>
            hasStatus(error, 403) ? null : Promise.reject(error);
        const quotas = await Promise.all(
            held.map(({ name }) => readQuota(pathOf({ [top.by]: name }), signal).catch(unseen)),
        );
        // The pointer may have come while those were read, so this is decided last.
        shown = isAimedAt() ? held : top.top.slice(0, ROWS);
        const targets = shown.map((talker) => ({
            level: top.by,
            type: top.type,
            talker,
            quota: quotas[held.indexOf(talker)],
        }));
        const deed = values.order === "refused" ? "been refused" : `used any ${top.type}`;
        const whom = isScoped() ? `${top.by} that is wholly within your token's scope` : top.by;
        const rough = "There are more names than fit, so figures may be a little short.";
        return [
            targets.length > 0
                ? ranking(top, targets)
                : empty(`No ${whom} has ${deed} in this time.`),
            ...coverageNotes(top),
            top.max_error > 0 && h("p", { class: "footnote" }, rough),
        ];
    });
}

/**
 * Shown only while there are followers to ask.
 * @type {(chosen: string | undefined, signal: AbortSignal) => HTMLElement}
 */
function nodesField(chosen, signal) {
    const element = field("Nodes", select(NODES, chosen, "nodes"));
    watchServer(() => (element.hidden = server.followers.length === 0), signal);
    return element;
}

/** @type {import("../main.js").View} */
export function talkersCard(query, signal) {
    const area = liveArea();
    const fields = [
        field("By", select(LEVELS, query.by, "by")),
        field("Type", select(RATE_TYPES, query.type, "type")),
        field("In the last", select(WINDOWS, query.window, "window")),
        field("Most", select(ORDERS, query.order, "order")),
        nodesField(query.nodes, signal),
    ];
    const form = filters(fields, signal, (values, turn) => keepRanking(values, area, turn));
    return [card(cardHead("Top talkers", form), area)];
}
