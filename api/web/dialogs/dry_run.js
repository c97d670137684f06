// Has the server try a write as it is typed, and shows its errors and warnings.
import { writeQuota } from "../core/quotas.js";
import { notice } from "../parts/blocks.js";

const TYPING_PAUSE_MS = 350;

/**
 * `draft` gives null while the form is too empty to judge.
 * @type {(dialog: import("./dialog.js").Dialog, draft: () => import("../core/quotas.js").Write |
 *     null) => void}
 */
export function rehearse(dialog, draft) {
    let timer = 0;
    let turn = 0;

    async function run() {
        const mine = turn;
        const isCurrent = () => mine === turn && dialog.form.isConnected;
        try {
            const write = isCurrent() && draft();
            const warnings = (write && (await writeQuota(write, true)).warnings) || [];
            if (isCurrent()) dialog.tell(warnings.map((warning) => notice("warn", warning)));
        } catch (error) {
            if (isCurrent()) dialog.fail(error);
        }
    }

    function cancel() {
        clearTimeout(timer);
        turn++;
    }

    dialog.form.addEventListener("submit", cancel);
    dialog.form.addEventListener("input", () => {
        cancel();
        timer = setTimeout(run, TYPING_PAUSE_MS);
    });
    void run();
}

/**
 * For an edit that a button makes, where no field sends the event.
 * @param {Element} within
 */
export const noteEdit = (within) => within.dispatchEvent(new Event("input", { bubbles: true }));
