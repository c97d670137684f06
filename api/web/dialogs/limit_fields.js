// The editor's fields for one limit. The server judges what is typed, so it is sent as text.
import { h } from "../core/dom.js";
import { spell, terms } from "../core/format.js";
import { CALENDAR_PERIODS, splitPeriod, UNIT_SECONDS } from "../core/periods.js";
import { TYPES, UNITS } from "../core/types.js";
import { button, field, input, select } from "../parts/controls.js";

const FAIRNESS = {
    "": "no",
    user: "by user",
    group: "by group",
    table: "by table",
    namespace: "by namespace",
};

/**
 * An empty field is left out, and so takes its default.
 * @param {HTMLInputElement} control
 */
const typed = (control) => control.value.trim() || undefined;

/**
 * A default shows as empty, so that it follows the field that it comes from.
 * @param {string} type
 * @param {Limit} [limit]
 */
function controlsFor(type, limit) {
    /** @param {number | undefined} value */
    const spelt = (value) => (value === undefined ? "" : spell(type, value));
    const reduce = limit?.reduce;
    const { multiple, unit } = splitPeriod(limit?.per ?? "sec");
    return {
        type: select(TYPES, type),
        amount: input({ value: spelt(limit?.amount), required: true }),
        multiple: input({ value: multiple, placeholder: "1", inputmode: "numeric" }),
        unit: select(Object.keys(UNIT_SECONDS), unit),
        fair: select(FAIRNESS, limit?.fair),
        burst: input({
            value: limit?.burst !== limit?.amount && spelt(limit?.burst),
            placeholder: "= amount",
        }),
        scope: select(["machine", "cluster"], limit?.scope),
        window: select(["smooth", "fixed"], limit?.window),
        queue: input({ value: limit?.queue_ms, placeholder: "none" }),
        signal: input({ value: reduce?.signal, placeholder: "none" }),
        at: input({ value: reduce?.at }),
        to: input({ value: spelt(reduce?.to) }),
        clear: input({ value: reduce?.clear !== reduce?.at && reduce?.clear }),
    };
}

/** @typedef {ReturnType<typeof controlsFor>} Controls */

/**
 * It starts from `original`, so that fields of later releases are kept.
 * @type {(controls: Controls, original?: Limit) => object}
 */
function valueOf(controls, original) {
    const amount = controls.amount.value;
    if (UNITS[controls.type.value] === "slots") return { amount };
    const reduce = {
        signal: typed(controls.signal),
        at: typed(controls.at),
        to: typed(controls.to),
        clear: typed(controls.clear),
    };
    return {
        ...original,
        amount,
        per: `${controls.multiple.disabled ? "" : controls.multiple.value.trim()}${controls.unit.value}`,
        fair: controls.fair.value || undefined,
        burst: typed(controls.burst),
        scope: controls.scope.value,
        window: controls.window.value,
        queue_ms: typed(controls.queue),
        reduce: Object.values(reduce).some(Boolean)
            ? { ...original?.reduce, ...reduce }
            : undefined,
    };
}

/** @type {(controls: Controls, isOpen: boolean) => HTMLElement} */
const finerPoints = (controls, isOpen) =>
    h(
        "details",
        { open: isOpen },
        h("summary", {}, "Scope, window, fair shares, queueing and reduction"),
        h(
            "div",
            { class: "fields" },
            field("Scope", controls.scope),
            field("Window", controls.window),
            field("Fair shares", controls.fair),
            field("Queue (ms)", controls.queue),
        ),
        h(
            "div",
            { class: "fields" },
            field("Reduce on signal", controls.signal),
            field("When it reaches", controls.at),
            field("Reduce to", controls.to),
            field("Clear below", controls.clear),
        ),
    );

/**
 * @param {string} type
 * @param {Limit | undefined} limit
 * @param {() => void} remove
 */
export function limitFields(type, limit, remove) {
    const controls = controlsFor(type, limit);
    const hasFinerPoints = limit && terms(type, { ...limit, burst: limit.amount }).length > 0;
    const rateOnly = [
        field("Per", controls.multiple, "slim"),
        field("Period", controls.unit, "narrow"),
        field("Burst", controls.burst),
        finerPoints(controls, Boolean(hasFinerPoints)),
    ];
    const [multiple, unit, burst, details] = rateOnly;
    const element = h(
        "div",
        { class: "limit-fields", role: "group" },
        h(
            "div",
            { class: "fields" },
            field("Type", controls.type, "broad"),
            field("Amount", controls.amount),
            multiple,
            unit,
            burst,
            button("Remove", remove),
        ),
        details,
    );

    function fitType() {
        const measure = UNITS[controls.type.value];
        for (const part of rateOnly) part.hidden = measure === "slots";
        controls.amount.placeholder = measure === "bytes" ? "such as 10M" : "0 blocks";
        element.setAttribute("aria-label", controls.type.value);
    }
    controls.type.addEventListener("input", fitType);
    fitType();

    /** A week or a month is always a fixed window, and by default one for all servers. */
    const isOfCalendar = () => controls.unit.value in CALENDAR_PERIODS;
    const fitPeriod = () =>
        (controls.multiple.disabled = controls.window.disabled = isOfCalendar());
    controls.unit.addEventListener("input", () => {
        if (isOfCalendar() !== controls.window.disabled) {
            controls.multiple.value = "";
            controls.window.value = isOfCalendar() ? "fixed" : "smooth";
            if (!limit) controls.scope.value = isOfCalendar() ? "cluster" : "machine";
        }
        fitPeriod();
    });
    fitPeriod();

    return {
        element,
        isBlank: () => controls.amount.value === "",
        focus: () => controls.type.focus(),
        read: () => ({ type: controls.type.value, limit: valueOf(controls, limit) }),
    };
}
