// Throttles a top talker with an override, which ends by itself and leaves their quota alone.
import { hasStatus } from "../core/api.js";
import { h } from "../core/dom.js";
import { left, quantity, rate } from "../core/format.js";
import { refresh } from "../core/poll.js";
import { limitsOf, writeQuota } from "../core/quotas.js";
import { nowMs, server } from "../core/server.js";
import { pathOf } from "../core/subject.js";
import { suggestLimit } from "../core/suggestion.js";
import { PERIODS } from "../core/types.js";
import { name, notice } from "../parts/blocks.js";
import { button, commentInput, field, input, select } from "../parts/controls.js";
import { noteEdit, openDialog } from "./dialog.js";
import { announceRevision } from "./undo.js";

const LENGTHS = { "15m": "15 minutes", "1h": "1 hour", "4h": "4 hours", "1d": "1 day" };
const SHARES = { Half: 1 / 2, Quarter: 1 / 4, Tenth: 1 / 10, Block: 0 };

/**
 * @typedef {{level: Level, type: string, talker: Talker, perSecond: number, quota: Quota | null}}
 *     Target
 */

/**
 * A subject has one override, with one end.
 * @param {Target} target
 */
function earlierOverride({ quota, type }) {
    if (!quota?.override) return null;
    const limits = limitsOf(quota)
        .filter(({ layer }) => layer === "override")
        .map((entry) => `${entry.type} ${rate({ type: entry.type, ...entry.limit })}`);
    return notice(
        "warn",
        `It already has an override, with ${left(quota.override.until, nowMs())}: `,
        `${limits.join(", ")}. `,
        `This one sets ${type}; any other type stays, and ends with it.`,
        quota.override.replace && " It goes on suspending the usual limits of its types.",
    );
}

/** @param {Target} target */
function rateFields({ type, perSecond }) {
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
    return { amount, per, picks };
}

/** @param {Target} target */
export function openThrottle(target) {
    const { level, type, talker, perSecond, quota } = target;
    const { amount, per, picks } = rateFields(target);
    const length = select(LENGTHS, "1h");
    const measured = `${quantity(type, perSecond)}/sec`;
    const comment = commentInput(`Top talker at ${measured} of ${type}`);

    /** @returns {import("../core/quotas.js").Write} */
    function draft() {
        // Top adds up all servers, so a bucket for each would let a multiple of this through.
        const limit = { amount: amount.value, per: per.value, scope: "cluster" };
        const limits = { ...quota?.override?.limits, [type]: limit };
        return {
            method: "PATCH",
            path: pathOf({ [level]: talker.name }),
            seen: quota,
            body: { override: { limits, for: length.value, replace: quota?.override?.replace } },
            comment: comment.value,
        };
    }

    openDialog({
        title: `Throttle a ${level}`,
        content: [
            h(
                "p",
                {},
                name(talker.name),
                ` averages ${measured} of ${type}, `,
                `with a peak of ${quantity(type, talker.peak_per_sec)}. `,
                "The throttle comes on top of any quota, and ends by itself.",
            ),
            earlierOverride(target),
            server.enforcement !== "on" &&
                notice("warn", `Enforcement is ${server.enforcement}, so it will refuse nothing.`),
            h(
                "div",
                { class: "fields" },
                field("Limit", amount),
                field("Per", per, "narrow"),
                field("For", length),
            ),
            h(
                "div",
                { class: "inline", role: "group", "aria-label": "Share of the average" },
                picks,
            ),
            field("Comment", comment),
        ],
        action: "Throttle",
        preview: () => writeQuota(draft(), true),
        async submit() {
            const saved = await writeQuota(draft(), false);
            const how = rate({ type, amount: 0, ...saved.override?.limits[type][0] });
            const howLong = length.selectedOptions[0].text;
            announceRevision(`Throttled ${talker.name} for ${howLong}: ${how}`, saved.revision);
        },
        explain(error) {
            if (!hasStatus(error, 412)) return null;
            refresh();
            return "Someone has just changed this quota. Cancel, and look at it again.";
        },
    });
    amount.select();
}
