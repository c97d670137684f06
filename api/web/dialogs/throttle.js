// Throttles a top talker with an override, which ends by itself and leaves their quota alone.
import { hasStatus } from "../core/api.js";
import { h } from "../core/dom.js";
import { instant, left, plural, quantity, rate } from "../core/format.js";
import { getFromAllNodes } from "../core/nodes.js";
import { overrideWords, readQuota, writeQuota } from "../core/quotas.js";
import { nowMs } from "../core/server.js";
import { pathOf } from "../core/subject.js";
import { suggestLimit } from "../core/suggestion.js";
import { PERIODS } from "../core/types.js";
import { name, notice } from "../parts/blocks.js";
import { button, commentInput, field, input, select } from "../parts/controls.js";
import { noteEdit, openDialog } from "./dialog.js";
import { announceRevision } from "./undo.js";

const HOUR_MS = 3_600_000;
const LENGTHS = { "15m": "15 minutes", "1h": "1 hour", "4h": "4 hours", "1d": "1 day" };
const SHARES = { Half: 1 / 2, Quarter: 1 / 4, Tenth: 1 / 10, Block: 0 };
/** Exempt traffic is worth a warning once it could be this much of the talker's. */
const EXEMPT_SHARE = 0.1;

/** @typedef {{level: Level, type: string, talker: Talker, quota: Quota | null}} Target */

/**
 * A subject has one override, with one end.
 * @type {(quota: Quota | null, type: string) => HTMLElement | null}
 */
function earlierOverride(quota, type) {
    if (!quota?.override) return null;
    return notice(
        "warn",
        `It already has an override until ${instant(quota.override.until)}: `,
        `${overrideWords(quota)}. `,
        `This one sets ${type} for one period; all else stays, and ends with it.`,
        quota.override.replace && " It goes on suspending the usual limits of its types.",
    );
}

/**
 * Top does not say who sends a namespace its requests, so this can only say that they may be theirs.
 * @param {Target} target
 */
async function exemptionWarnings({ level, type, talker }) {
    if (level === "table" || level === "namespace") return [];
    /** @type {Top} */
    const { top } = await getFromAllNodes("v1/top", { by: "namespace", type, order: "rate" });
    return top
        .filter((one) => one.exempt && one.peak_per_sec >= talker.peak_per_sec * EXEMPT_SHARE)
        .map(
            (one) =>
                `Namespace ${one.name} is exempt, and busy. A throttle will not hold back ` +
                `any of those requests that are this ${level}'s.`,
        );
}

/** @type {(type: string, perSecond: number) => {fields: HTMLElement[], picks: HTMLElement[],
 *     amount: HTMLInputElement, per: HTMLSelectElement}} */
function rateFields(type, perSecond) {
    const suggested = suggestLimit(type, perSecond * SHARES.Half);
    const amount = input({ value: suggested.amount, required: true });
    const per = select(Object.keys(PERIODS), suggested.per);
    const picks = Object.entries(SHARES).map(([label, share]) =>
        button(label, () => {
            const limit = share
                ? suggestLimit(type, perSecond * share)
                : { amount: "0", per: "sec" };
            amount.value = limit.amount;
            per.value = limit.per;
            noteEdit(amount);
        }),
    );
    return { amount, per, picks, fields: [field("Limit", amount), field("Per", per, "narrow")] };
}

/**
 * An override that has more than an hour to run keeps its end, unless another is chosen.
 * @param {Quota | null} quota
 */
function lengthChoice(quota) {
    const until = quota?.override?.until;
    if (!until || Date.parse(until) - nowMs() <= HOUR_MS) return select(LENGTHS, "1h");
    return select({ [until]: left(until, nowMs()).replace(" left", ""), ...LENGTHS }, until);
}

/** @param {Target} target */
export function openThrottle(target) {
    const { level, type, talker } = target;
    const path = pathOf({ [level]: talker.name });
    const isIdle = talker.rate_per_min === 0;
    const perSecond = isIdle ? talker.peak_per_sec : talker.rate_per_min / 60;
    const measured = `${quantity(type, perSecond)}/sec of ${type}`;
    const { amount, per, picks, fields } = rateFields(type, perSecond);
    const length = lengthChoice(target.quota);
    const comment = commentInput(`Top talker at ${measured}`);
    /** @type {string[] | undefined} */
    let exemptions;
    let { quota } = target;

    /** @returns {import("../core/quotas.js").Write} */
    function draft() {
        const earlier = quota?.override;
        // Top adds up all servers, so a bucket for each would let a multiple of this through.
        const limit = { amount: amount.value, per: per.value, scope: "cluster" };
        const kept = (earlier?.limits[type] ?? []).filter((other) => other.per !== limit.per);
        const limits = { ...earlier?.limits, [type]: [...kept, limit] };
        const end = length.value in LENGTHS ? { for: length.value } : { until: length.value };
        const body = { override: { limits, ...end, replace: earlier?.replace } };
        return { method: "PATCH", path, seen: quota, isMerged: true, body, comment: comment.value };
    }

    openDialog({
        title: `Throttle a ${level}`,
        content: [
            h(
                "p",
                {},
                name(talker.name),
                isIdle
                    ? ` is admitted nothing now, and peaked at ${measured}. `
                    : ` is admitted ${measured} now. `,
                quota?.override?.replace
                    ? "The throttle ends by itself."
                    : "The throttle comes on top of any quota, and ends by itself.",
            ),
            h("div", { class: "fields" }, fields, field("For", length)),
            h("div", { class: "inline", role: "group", "aria-label": "Share of that rate" }, picks),
            field("Comment", comment),
        ],
        action: "Throttle",
        async preview(signal) {
            quota = await readQuota(path, signal);
            exemptions ??= await exemptionWarnings(target);
            const { warnings = [] } = await writeQuota(draft(), true);
            return {
                warnings: [...warnings, ...exemptions],
                outcome: earlierOverride(quota, type),
            };
        },
        async submit() {
            const saved = await writeQuota(draft(), false);
            const set = saved.override?.limits[type].find((limit) => limit.per === per.value);
            const what = `${talker.name} for ${length.selectedOptions[0].text}`;
            const how = rate({ type, amount: 0, ...set });
            const doubts = (saved.warnings?.length ?? 0) + (exemptions?.length ?? 0);
            announceRevision(
                doubts > 0
                    ? `Set an override on ${what}, despite ${plural(doubts, "warning")}`
                    : `Throttled ${what}: ${how}`,
                saved.revision,
            );
        },
        explain: (error) =>
            hasStatus(error, 412) && "Someone has just changed this quota. Try again.",
    });
    amount.select();
}
