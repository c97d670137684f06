// The top of a tenant's page: whether they are being refused, and their plan, override and share.
import { linkTo } from "../../core/address.js";
import { explainTenant, pathTo } from "../../core/allowances.js";
import { hasStatus } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { left, number, quantity, rate } from "../../core/format.js";
import { isHistoryOff, readSeries, SPANS, sum } from "../../core/history.js";
import { getFromAllNodes } from "../../core/nodes.js";
import { planName } from "../../core/plans.js";
import { limitsOf, readQuota } from "../../core/quotas.js";
import { isCeiling, nowMs, server } from "../../core/server.js";
import { openEditor } from "../../dialogs/editor.js";
import { liftButton } from "../../dialogs/lift.js";
import { openThrottle } from "../../dialogs/throttle.js";
import { muted, notice } from "../../parts/blocks.js";
import { writeButton } from "../../parts/controls.js";
import { keepDrawing, liveArea } from "../../parts/live.js";
import { subjectLink } from "../../parts/tenant_link.js";

const EVERY_MS = 3000;
const MOST_TALKERS = 1000;

/** @typedef {import("../../core/allowances.js").Tenant} Tenant */
/** @typedef {import("../../core/dom.js").Child} Child */

/** @type {(tone: string, title: string, value: Child, ...details: Child[]) => HTMLElement} */
const fact = (tone, title, value, ...details) =>
    h(
        "div",
        { class: `card fact ${tone}` },
        h("h2", {}, title),
        h("strong", {}, value),
        h("p", {}, ...details),
    );

/** @type {(tenant: Tenant, signal: AbortSignal) => Promise<HTMLElement>} */
async function refusedFact({ level, name }, signal) {
    const title = "Refused in the last hour";
    const orNull = (/** @type {unknown} */ error) =>
        hasStatus(error, 409) ? null : Promise.reject(error);
    const series = isHistoryOff()
        ? null
        : await readSeries(level, name, SPANS.hour, signal).catch(orNull);
    if (!series) return fact("plain", title, "Unknown", "The history is off.");
    const refused = series.rows.filter((row) => row.refused > 0);
    const latest = refused.at(-1);
    const count = number(sum(refused.map((row) => row.refused)));
    if (latest) return fact("bad", title, count, `Last at ${latest.start.slice(11, 16)} UTC`);
    if (series.missing.length > 0)
        return fact("warn", title, "None known", "Part of the hour is missing.");
    if (series.rows.length === 0) return fact("plain", title, "None", "It sent no checks.");
    return fact("good", title, "None", "Every check was admitted.");
}

/** @type {(tenant: Tenant, quota: Quota | null, own: Explained[]) => HTMLElement} */
function planFact(tenant, quota, own) {
    const supplied = own.filter(({ layer }) => layer === "limits");
    const inherited = supplied.find((limit) => limit.held_by);
    const bypass = quota?.bypass && " It bypasses defaults and other levels.";
    if (quota?.plan) {
        const hasOwn = Object.keys(quota.limits).length > 0;
        const link = h("a", { href: linkTo("plans", { plan: quota.plan }) }, quota.plan);
        return fact(
            "plain",
            "Plan",
            link,
            hasOwn ? "Some limits are its own." : "It has no limits of its own.",
            bypass,
        );
    }
    if (inherited?.held_by) {
        const link = subjectLink(inherited.subject, planName(inherited.subject));
        return fact("plain", "Plan", link, "Through ", subjectLink(inherited.held_by));
    }
    const [first] = supplied;
    /** @type {Child} */
    let words = `No ${tenant.level} limit is in force.`;
    if (first?.subject === pathTo(tenant)) words = "It has limits of its own.";
    else if (first) words = ["Its limits come from ", subjectLink(first.subject)];
    return fact("plain", "Plan", "None", words, bypass);
}

/** @type {(quota: Quota | null, own: Explained[]) => HTMLElement} */
function overrideFact(quota, own) {
    if (!quota?.override) {
        const broader = own.find(({ layer }) => layer === "override");
        if (!broader?.until) return fact("plain", "Override", "None", "No throttle or exception.");
        const whose = [" on ", subjectLink(broader.subject), `, ${left(broader.until, nowMs())}`];
        return fact("warn", "Override", rate(broader), broader.type, whose);
    }
    const limits = limitsOf(quota).filter(({ layer }) => layer === "override");
    const [{ type, limit }] = limits;
    return fact(
        "warn",
        "Override",
        [rate({ type, ...limit }), !isCeiling(quota.subject) && liftButton(quota)],
        type,
        limits.length > 1 && ` and ${limits.length - 1} more`,
        `, ${left(quota.override.until, nowMs())}`,
    );
}

/** @type {(tenant: Tenant, limits: Explained[]) => HTMLElement} */
function shareFact(tenant, limits) {
    const fair = limits.filter((limit) => limit.fair === tenant.level && limit.share);
    const [limit] = fair;
    if (!limit?.share) {
        const broader = tenant.level === "table" ? "namespace or server" : "server";
        return fact(
            "plain",
            "Fair share",
            "None",
            `No ${broader} limit is fair by ${tenant.level}.`,
        );
    }
    return fact(
        "plain",
        "Fair share",
        `${quantity(limit.type, limit.share)}/${limit.per}`,
        `Of ${rate(limit)} on `,
        subjectLink(limit.subject),
        server.followers.length > 0 && ", at the node with least room",
        fair.length > 1 && `, and ${fair.length - 1} more`,
    );
}

/** @type {(tenant: Tenant, explanation: Explanation) => Child} */
function exemption({ level }, { passed_over, enforcement }) {
    if (enforcement !== "on")
        // Everyone else has a banner for it.
        return !server.status && notice("warn", `Enforcement is ${enforcement}: none is refused.`);
    const exempt = passed_over.find((limit) => limit.level === level && limit.reason === "exempt");
    return exempt && notice("warn", `No limit is in force: ${exempt.detail}.`);
}

/** @type {(tenant: Tenant, signal: AbortSignal) => HTMLElement} */
export function factsRow(tenant, signal) {
    const area = liveArea();
    area.classList.add("facts");
    keepDrawing(area, EVERY_MS, signal, async () => {
        const [explanation, quota, refused] = await Promise.all([
            explainTenant(tenant, signal),
            readQuota(pathTo(tenant), signal),
            refusedFact(tenant, signal),
        ]);
        const own = explanation.limits.filter((limit) => limit.level === tenant.level);
        // These are still the tenant's terms, and come back when the override ends.
        const replaced = explanation.passed_over.filter(
            ({ level, reason }) => level === tenant.level && reason === "replaced",
        );
        return [
            refused,
            planFact(tenant, quota, [...own, ...replaced]),
            overrideFact(quota, own),
            shareFact(tenant, explanation.limits),
            exemption(tenant, explanation),
        ].flat();
    });
    return area;
}

/** @type {(tenant: Tenant, quota: Quota | null) => Promise<void>} */
async function throttle({ level, name }, quota) {
    const query = { by: level, window: "1h", order: "rate", limit: MOST_TALKERS };
    /** @type {Top | null} */
    const top = await getFromAllNodes("v1/top", query).catch(() => null);
    const talker = top?.top.find((one) => one.name === name);
    // Without a rate there is no half to offer, and the editor can set an override all the same.
    if (talker) openThrottle({ level, type: "request_number", talker, quota });
    else openEditor(quota, pathTo({ level, name }));
}

/** @type {(tenant: Tenant, signal: AbortSignal) => HTMLElement} */
export function tenantActions(tenant, signal) {
    const { level, name } = tenant;
    const path = pathTo(tenant);
    const area = h("div", { class: "toolbar" });
    keepDrawing(area, EVERY_MS, signal, async () => {
        const quota = await readQuota(path, signal);
        const edit = () => openEditor(quota, path);
        const writers = [
            writeButton("Throttle", () => throttle(tenant, quota)),
            writeButton(quota ? "Edit quota" : "Set a quota", edit, { class: "primary" }),
        ];
        return [
            h("a", { href: linkTo("explain", { [level]: name }) }, "Explain a request"),
            h("a", { href: linkTo("settings", { by: level, name }) }, "Usage as CSV"),
            isCeiling(path) ? muted("Its quota is your ceiling.") : writers,
        ].flat();
    });
    return area;
}
