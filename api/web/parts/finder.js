// The masthead's search box, which leads to any tenant's page.
import { linkTo } from "../core/address.js";
import { messageOf } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { find } from "../core/find.js";
import { muted, name } from "./blocks.js";
import { input } from "./controls.js";
import { tenantAddress } from "./tenant_link.js";

const TYPING_PAUSE_MS = 200;

/** @typedef {import("../core/find.js").Found} Found */

/** @param {Found} found */
const addressOf = (found) =>
    found.kind === "plan"
        ? linkTo("plans", { plan: found.name })
        : tenantAddress(found.kind, found.name);

export function finder() {
    const box = input({
        type: "search",
        role: "combobox",
        placeholder: "Find a tenant",
        "aria-label": "Find a tenant",
        "aria-controls": "found",
        "aria-expanded": "false",
        "aria-autocomplete": "list",
        "aria-keyshortcuts": "/",
    });
    const list = h("ul", { id: "found", role: "listbox", "aria-label": "Tenants found" });
    const note = h("p", { role: "status" });
    const popup = h("div", { class: "found", hidden: true }, list, note);
    /** @type {Found[]} */
    let found = [];
    let chosen = 0;
    let timer = 0;
    let search = new AbortController();

    function show(words = "") {
        const options = found.map((one, at) =>
            h(
                "li",
                {
                    id: `found-${at}`,
                    role: "option",
                    "aria-selected": String(at === chosen),
                    onclick: () => open(one),
                },
                name(one.name),
                " ",
                muted(one.kind),
            ),
        );
        render(list, options);
        render(note, words);
        list.hidden = found.length === 0;
        popup.hidden = list.hidden && !words;
        box.setAttribute("aria-expanded", String(!list.hidden));
        if (list.hidden) box.removeAttribute("aria-activedescendant");
        else box.setAttribute("aria-activedescendant", `found-${chosen}`);
    }

    /** What was found for an earlier text goes at once, so that Enter cannot open it. */
    function reset() {
        clearTimeout(timer);
        search.abort();
        search = new AbortController();
        found = [];
        chosen = 0;
        show();
    }

    /** @param {Found} one */
    function open(one) {
        box.value = "";
        box.blur();
        location.hash = addressOf(one);
    }

    async function look(opensFirst = false) {
        reset();
        const { signal } = search;
        const text = box.value.trim();
        if (!text) return;
        show("Looking…");
        try {
            const results = await find(text, signal);
            if (signal.aborted) return;
            found = results;
            show(found.length > 0 ? "" : "No tenant with a quota or any traffic has such a name.");
            if (opensFirst && found.length > 0) open(found[0]);
        } catch (error) {
            if (!signal.aborted) show(messageOf(error));
        }
    }

    box.addEventListener("input", () => {
        reset();
        timer = setTimeout(look, TYPING_PAUSE_MS);
    });
    box.addEventListener("blur", reset);
    box.addEventListener("keydown", (event) => {
        const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (event.isComposing) return;
        if (event.key === "Enter" && found.length > 0) open(found[chosen]);
        else if (event.key === "Enter") void look(true);
        else if (event.key === "Escape") reset();
        else if (step && found.length > 0) {
            event.preventDefault();
            chosen = (chosen + step + found.length) % found.length;
            show();
        }
    });
    // Otherwise the box would lose the focus, and close the list, before the click.
    popup.addEventListener("mousedown", (event) => event.preventDefault());
    document.addEventListener("keydown", (event) => {
        const isTyping = document.querySelector("dialog, :is(input, textarea, select):focus");
        if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping) return;
        event.preventDefault();
        box.focus();
    });
    return [box, popup];
}
