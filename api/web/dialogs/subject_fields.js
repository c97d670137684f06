// The editor's fields for naming a new subject.
import { h } from "../core/dom.js";
import { namesOf, segmentOf } from "../core/subject.js";
import { field, input, select } from "../parts/controls.js";

/** Each kind of subject, by the levels that it names. */
const KINDS = {
    user: "a user",
    "user table": "a user on one table",
    "user namespace": "a user in one namespace",
    group: "a group",
    table: "a table",
    namespace: "a namespace",
    server: "a server",
    plan: "a plan",
};

/** @param {string} [path] to start from */
export function subjectFields(path = "users/") {
    const given = namesOf(path);
    const kind = select(KINDS, Object.keys(given).join(" "));
    const [outer, inner] = [0, 1].map((at) => input({ value: Object.values(given)[at] }));
    const innerField = h("div", { class: "field" });
    const levels = () => kind.value.split(" ");
    outer.required = true;

    // The browser takes spaces for a name, and without its name a subject would be a broader one.
    for (const control of [outer, inner])
        control.addEventListener("input", () =>
            control.setCustomValidity(control.value.trim() ? "" : "Enter a name."),
        );

    kind.addEventListener("input", fitKind);
    function fitKind() {
        const within = levels().at(1);
        inner.required = within !== undefined;
        innerField.hidden = inner.disabled = within === undefined;
        innerField.replaceChildren(field(within === "table" ? "Table" : "Namespace", inner));
        outer.placeholder = kind.value === "plan" ? "such as gold" : "or * for a default";
    }
    fitKind();

    const read = () =>
        levels()
            .map((level, at) => segmentOf(level, [outer, inner][at].value.trim()))
            .join("/");
    const element = h(
        "div",
        { class: "fields" },
        field("Quota for", kind),
        field("Name", outer),
        innerField,
    );
    return { element, read };
}
