// Creates, edits or deletes a quota.
import { get, hasStatus } from "../core/api.js";
import { readQuota, writeQuota } from "../core/quotas.js";
import { quotaUrl, readable } from "../core/subject.js";
import { button, checkbox, commentInput, field, ticked } from "../parts/controls.js";
import { announceWrite } from "../parts/toast.js";
import { openDialog } from "./dialog.js";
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

/** @param {Quota | null} seen */
function quotaFields(seen) {
    const subject = seen ? { element: null, read: () => seen.subject } : subjectFields();
    const limits = layerFields(LIMITS, seen?.limits);
    const shadow = layerFields(SHADOW, seen?.shadow);
    const override = overrideFields(seen?.override);
    const bypass = checkbox(seen?.bypass ?? false);
    const bypassField = ticked(bypass, "Bypass: skip the defaults and all other levels");
    const comment = commentInput();
    if (!seen) limits.add("request_number");

    const fitSubject = () =>
        (bypassField.hidden = !/^(users\/(?!\*$)[^/]*)?$/.test(subject.read()));
    subject.element?.addEventListener("input", fitSubject);
    fitSubject();

    /** @returns {Write & {isEmpty: boolean}} */
    function draft() {
        const parts = {
            limits: limits.read(),
            shadow: shadow.read(),
            override: override.read(),
            bypass: bypass.checked && !bypassField.hidden,
        };
        return {
            method: "PUT",
            path: subject.read(),
            seen,
            body: { ...seen, ...parts },
            comment: comment.value,
            isEmpty: !Object.values(parts).some(Boolean),
        };
    }
    const layers = [limits.element, override.element, shadow.element];
    return { content: [subject.element, ...layers, bypassField, field("Comment", comment)], draft };
}

/**
 * A quota with nothing in it is deleted, and unlike DELETE that tells the revision to undo.
 * @param {Write & {isEmpty: boolean}} write
 */
async function save(write) {
    if (write.isEmpty && !write.seen) throw new Error("Add a limit or a bypass first.");
    const saved = await writeQuota(write, false);
    const verb = write.isEmpty ? "Deleted" : "Saved";
    if (saved.revision === write.seen?.revision) announceWrite("Nothing was changed.");
    else announceRevision(`${verb} ${readable(saved.subject)}`, saved.revision);
}

/** @param {Quota | null} seen null for a new one */
export function openEditor(seen) {
    const { content, draft } = quotaFields(seen);

    async function startAgain() {
        /** @type {Quota | null} */
        const current = await (seen ? readQuota(seen.subject) : get(quotaUrl(draft().path), {}));
        dialog.close();
        openEditor(current);
    }

    /** @param {unknown} error */
    const explain = (error) =>
        hasStatus(error, 412) && [
            seen
                ? "This quota has changed since you opened it, so your edit cannot be saved. "
                : "This subject already has a quota. ",
            button("Load it, and drop my edit", () => startAgain().catch(dialog.fail)),
        ];

    function remove() {
        const write = { ...draft(), body: {}, isEmpty: true };
        openDialog({
            title: `Delete ${readable(write.path)}`,
            content: "All of its limits end.",
            action: "Delete",
            preview: () => writeQuota(write, true),
            submit: () => save(write).then(dialog.close),
            isDestructive: true,
        });
    }
    const deleter = button("Delete", remove, { class: "danger" });

    const dialog = openDialog({
        title: seen ? `Edit ${readable(seen.subject)}` : "New quota",
        content,
        action: "Save",
        preview: () => writeQuota(draft(), true),
        submit: () => save(draft()),
        aside: seen ? deleter : undefined,
        explain,
        isWide: true,
    });
    dialog.form.querySelector("input")?.focus();
}
