// What a server with no quotas shows first: how to set a limit.
import { linkTo } from "../core/address.js";
import { get, hasToken } from "../core/api.js";
import { h } from "../core/dom.js";
import { openEditor } from "../dialogs/editor.js";
import { card } from "../parts/blocks.js";
import { writeButton } from "../parts/controls.js";
import { keepDrawing } from "../parts/live.js";

const EVERY_MS = 3000;

function steps() {
    const api = new URL("v1", location.href).href;
    const curl = hasToken() ? 'curl -H "Authorization: Bearer $TOKEN"' : "curl";
    const commands = [
        `${curl} -X PUT '${api}/quotas/users/*' \\`,
        `  -d '{"limits": {"request_number": "100/sec"}}'`,
        `${curl} '${api}/check' -d '{"user": "alice"}'`,
    ];
    const words = h(
        "div",
        { class: "stack" },
        h("h2", {}, "There are no limits yet, so every check is admitted"),
        h(
            "p",
            {},
            "A good first one is a default, which gives each user a bucket of their own. ",
            "Your service then asks before it does any work.",
        ),
        h(
            "div",
            { class: "toolbar" },
            writeButton("Set a first limit", () => openEditor(null, "users/*"), {
                class: "primary",
            }),
            h("a", { href: linkTo("settings") }, "Or import quotas, also from HBase"),
        ),
    );
    return card(h("div", { class: "welcome" }, words, h("pre", {}, commands.join("\n"))));
}

/** @param {AbortSignal} signal */
export function firstLimit(signal) {
    const area = h("div", { class: "optional" });
    keepDrawing(area, EVERY_MS, signal, async () => {
        /** @type {QuotaPage} */
        const { quotas } = await get("v1/quotas", { page_size: 1 }, signal);
        return quotas.length === 0 && steps();
    });
    return area;
}
