// Creates, edits or deletes a quota or a plan.
import { hasStatus } from "../core/api.js";
import { h } from "../core/dom.js";
import { changedParts, patchBetween } from "../core/edit.js";
import { planName, readPlans } from "../core/plans.js";
import { limitsOf, readQuota, readQuotaAt, writeQuota } from "../core/quotas.js";
import { readNowMs } from "../core/server.js";
import { readable } from "../core/subject.js";
import { button, checkbox, commentInput, field, input, ticked } from "../parts/controls.js";
import { announceWrite } from "../parts/toast.js";
import { openDialog } from "./dialog.js";
import { impactPreviews } from "./impact.js";
import { layerFields, overrideFields } from "./layer_fields.js";
import { subjectFields } from "./subject_fields.js";
import { announceRevision } from "./undo.js";

/** @typedef {import("../core/quotas.js").Write} Write */

const LIMITS = { title: "Limits", hint: "In force until they are changed.", adder: "Add a limit" };
const SHADOW = {
    title: "Shadow limits",
    hint: "On trial: they are reported, and never refuse.",
    adder: "Add a shadow limit",
};
const MOST_PLANS = 50;
const MERGED = "Someone has changed other parts of this quota since you opened it. Those are kept.";

/** Offers the plans' names. The field takes any other too, so it does without them if need be. */
function planNames() {
    const list = h("datalist", { id: "plan-names" });
    readPlans(null, MOST_PLANS, AbortSignal.timeout(10_000)).then(
        ({ quotas }) =>
            list.append(...quotas.map((one) => h("option", { value: planName(one.subject) }))),
        () => list.remove(),
    );
    return list;
}

/**
 * @param {Quota | null} seen
 * @param {string} [path]
 */
function quotaFields(seen, path) {
    const subject = seen ? null : subjectFields(path);
    const limits = layerFields(LIMITS, seen?.limits);
    const shadow = layerFields(SHADOW, seen?.shadow);
    const override = overrideFields(seen?.override);
    const bypass = checkbox(seen?.bypass ?? false);
    const plan = input({ value: seen?.plan, placeholder: "none", list: "plan-names" });
    const weight = input({ value: seen?.weight, placeholder: "1", inputmode: "numeric" });
    const bypassField = ticked(bypass, "Bypass: skip the defaults and all other levels");
    const planField = field("Plan", plan);
    const weightField = field("Weight in fair limits (1 to 1,000)", weight);
    const starter = seen ? null : limits.add("request_number");

    const readPath = () => seen?.subject ?? subject?.read() ?? "";
    function fitSubject() {
        const shape = readPath();
        bypassField.hidden = !/^users\/(?!\*$)[^/]*$/.test(shape);
        planField.hidden = override.element.hidden = shape.startsWith("plans/");
    }
    subject?.element.addEventListener("input", fitSubject);
    fitSubject();
    // A plan or a bypass is a whole quota, which the first limit's empty fields would hold up.
    for (const control of [plan, bypass])
        control.addEventListener("input", () => starter?.isBlank() && limits.remove(starter));

    const read = () => ({
        limits: limits.read(),
        shadow: shadow.read(),
        override: override.element.hidden ? null : override.read(),
        bypass: bypass.checked && !bypassField.hidden,
        plan: (!planField.hidden && plan.value.trim()) || null,
        weight: weight.value.trim() || null,
    });
    const content = [
        subject?.element,
        h("div", { class: "fields" }, planField, weightField, planNames()),
        limits.element,
        override.element,
        shadow.element,
        bypassField,
    ];
    return { content, read, readPath };
}

/** @param {Quota} quota */
const isEmpty = (quota) =>
    limitsOf(quota).length === 0 && !quota.bypass && !quota.plan && !quota.weight;

/**
 * A quota with nothing in it is deleted, and unlike DELETE that tells the revision to undo.
 * @param {Write} write
 */
async function save(write) {
    const saved = await writeQuota(write, false);
    const verb = isEmpty(saved) ? "Deleted" : "Saved";
    if (saved.revision === write.seen?.revision) announceWrite("Nothing was changed.");
    else announceRevision(`${verb} ${readable(saved.subject)}`, saved.revision);
}

/** @type {(seen: Quota, comment: string, afterwards: () => void) => void} */
function openDeletion(seen, comment, afterwards) {
    const why = commentInput(comment);
    /** @returns {Write} */
    const draft = () => ({ method: "PUT", path: seen.subject, seen, body: {}, comment: why.value });
    openDialog({
        title: `Delete ${readable(seen.subject)}`,
        content: [
            h("p", {}, "All that it sets ends now. A default that covers it applies instead."),
            field("Comment", why),
        ],
        action: "Delete",
        preview: () => writeQuota(draft(), true),
        submit: () => save(draft()).then(afterwards),
        explain: (error) => hasStatus(error, 412) && "This quota has changed since you opened it.",
        isDestructive: true,
    });
}

/**
 * What others have changed. An override that has run its course is nobody's change.
 * @type {(seen: Quota, current: Quota | null) => Promise<string[]>}
 */
async function changedByOthers(seen, current) {
    const until = !current?.override && seen.override?.until;
    const hasEnded = until && Date.parse(until) <= (await readNowMs());
    return changedParts(hasEnded ? { ...seen, override: null } : seen, current);
}

/**
 * @param {Quota | null} seen null for a new one
 * @param {string} [path] what a new one's subject starts as, such as `users/*` or `plans/`
 */
export function openEditor(seen, path) {
    const { content, read, readPath } = quotaFields(seen, path);
    const comment = commentInput();
    const untouched = read();
    const previewImpact = impactPreviews();
    /** The stored quota that the edit goes on top of. */
    let base = seen;
    /** Whether the last preview found that the edit and what others changed go together. */
    let isMerged = false;

    /** @returns {Write} */
    function draft() {
        const parts = read();
        if (!seen && !Object.values(parts).some(Boolean))
            throw new Error("Add a limit, a plan or a bypass first.");
        const body = patchBetween(seen ? untouched : {}, parts);
        return {
            method: "PATCH",
            path: readPath(),
            seen: base,
            isMerged,
            body,
            comment: comment.value,
        };
    }

    const overlaps = (/** @type {string[]} */ theirs) =>
        changedParts(untouched, read()).some((part) => theirs.includes(part));

    /** @param {AbortSignal} signal */
    async function preview(signal) {
        if (!seen) return previewImpact(draft(), signal);
        const current = await readQuota(seen.subject);
        const theirs = await changedByOthers(seen, current);
        signal.throwIfAborted();
        isMerged = !overlaps(theirs);
        // On top of the quota as it was seen, the server refuses the edit as stale.
        base = isMerged ? current : seen;
        const found = await previewImpact(draft(), signal);
        return theirs.length > 0
            ? { ...found, warnings: [MERGED, ...(found.warnings ?? [])] }
            : found;
    }

    async function startAgain() {
        const current = await (seen ? readQuota(seen.subject) : readQuotaAt(readPath()));
        dialog.close();
        openEditor(current, readPath());
    }

    /** @param {unknown} error */
    function explain(error) {
        if (!hasStatus(error, 412)) return null;
        if (isMerged) return "This quota changed just as you saved. Press Save again.";
        return [
            seen
                ? "This quota has changed since you opened it, so your edit cannot be saved. "
                : "This subject already has a quota. ",
            button("Load it, and drop my edit", () => startAgain().catch(dialog.fail)),
        ];
    }

    const remove = () => seen && openDeletion(base ?? seen, comment.value, dialog.close);
    const noun = path?.startsWith("plans/") ? "plan" : "quota";
    const dialog = openDialog({
        title: seen ? `Edit ${readable(seen.subject)}` : `New ${noun}`,
        content: [...content, field("Comment", comment)],
        action: "Save",
        preview,
        submit: () => save(draft()),
        aside: seen ? button("Delete", remove, { class: "danger" }) : undefined,
        explain,
        isWide: true,
    });
    const inputs = [...dialog.form.querySelectorAll("input")].filter((one) =>
        one.checkVisibility(),
    );
    (inputs.find((one) => one.required && (seen || !one.value)) ?? inputs[0]).focus();
}
