// Changes the server's settings.
import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { checkbox, commentInput, field, input, select, ticked } from "../parts/controls.js";
import { announceWrite } from "../parts/toast.js";
import { openDialog } from "./dialog.js";
import { announceRevision } from "./undo.js";

/** @type {Record<string, string>} */
export const ENFORCEMENT = {
    on: "A check that is over a limit is refused.",
    observe: "Checks are charged and reported, but none is refused.",
    off: "No check is charged or refused.",
};

/** @param {Settings} seen */
export function openSettings(seen) {
    const enforcement = select(Object.keys(ENFORCEMENT), seen.enforcement);
    const exceed = checkbox(seen.exceed);
    const percent = { type: "number", min: 0, max: 100, required: true };
    const reserve = input({ ...percent, value: seen.exceed_reserve_percent });
    const exempt = h("textarea", { rows: 3, spellcheck: "false" });
    exempt.value = seen.exempt_namespaces.join("\n");
    const comment = commentInput();

    /** Only what was edited is sent, so that someone else's change to the rest stands. */
    function edits() {
        const lines = exempt.value.split("\n").map((line) => line.trim());
        const draft = {
            enforcement: enforcement.value,
            exceed: exceed.checked,
            exceed_reserve_percent: reserve.valueAsNumber,
            exempt_namespaces: lines.filter(Boolean),
        };
        /** @type {Record<string, unknown>} */
        const before = { ...seen };
        return Object.entries(draft).filter(
            ([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key]),
        );
    }

    /** @type {(dryRun: boolean, signal?: AbortSignal) => Promise<Settings>} */
    const write = (dryRun, signal) =>
        request("PATCH", "v1/settings", {
            query: { dry_run: dryRun },
            headers: { "X-Comment": comment.value },
            body: Object.fromEntries(edits()),
            signal,
        });

    openDialog({
        title: "Change settings",
        content: [
            h(
                "div",
                { class: "fields" },
                field("Enforcement", enforcement),
                field("Reserve, in percent", reserve),
            ),
            ticked(exceed, "Borrowing: tenants may use the server's idle capacity"),
            field("Exempt namespaces, one a line", exempt),
            field("Comment", comment),
        ],
        action: "Save",
        async preview(signal) {
            const mode = enforcement.value;
            const { warnings = [] } = await write(true, signal);
            if (mode === "on" || mode === seen.enforcement) return { warnings };
            return { warnings: [`For every tenant: ${ENFORCEMENT[mode]}`, ...warnings] };
        },
        async submit() {
            const { revision } = await write(false);
            if (edits().length === 0 || revision === seen.revision)
                announceWrite("Nothing was changed.");
            else announceRevision("Saved the settings", revision);
        },
    });
}
