// Numbers, limits and times as people read them.
import { CALENDAR_PERIODS } from "./periods.js";
import { UNITS } from "./types.js";

export const UNLIMITED = Number.MAX_SAFE_INTEGER;
const SIZE_PREFIXES = ["", "K", "M", "G", "T", "P"];

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const fine = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} value */
export const number = (value) => (Math.abs(value) < 100 ? fine : whole).format(value);

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * The largest power of 1,024 that is no more than `bytes`.
 * @param {number} bytes
 */
export const sizePower = (bytes) =>
    Math.max(
        0,
        SIZE_PREFIXES.findLastIndex((_, power) => Math.abs(bytes) >= 1024 ** power),
    );

/**
 * A measured amount. A size is rounded.
 * @type {(type: string, value: number) => string}
 */
export function quantity(type, value) {
    const unit = UNITS[type];
    if (unit === "CU" || unit === "ms") return `${number(value)} ${unit}`;
    if (unit !== "bytes") return number(value);
    const power = sizePower(value);
    return `${number(value / 1024 ** power)} ${power ? `${SIZE_PREFIXES[power]}iB` : "B"}`;
}

/**
 * An amount exactly, as the server reads it: `10M`.
 * @type {(type: string, value: number) => string}
 */
export function spell(type, value) {
    if (value === UNLIMITED) return "unlimited";
    if (UNITS[type] !== "bytes" || value === 0) return String(value);
    const power = SIZE_PREFIXES.findLastIndex((_, at) => value % 1024 ** at === 0);
    return `${value / 1024 ** power}${SIZE_PREFIXES[power]}`;
}

/**
 * Turns `10M` into its bytes. Anything else stays as it is, for the server to judge.
 * @param {string} text
 */
export function unspell(text) {
    const [, amount, prefix] = /^(\d+(?:\.\d+)?) ?([KMGTP])(?:i?B)?$/i.exec(text) ?? [];
    if (!prefix) return text;
    return String(Math.floor(Number(amount) * 1024 ** SIZE_PREFIXES.indexOf(prefix.toUpperCase())));
}

/** @param {Rate} limit */
export function rate({ type, amount, per }) {
    if (amount === UNLIMITED) return "unlimited";
    if (amount === 0) return "blocked";
    return per ? `${quantity(type, amount)}/${per}` : plural(amount, "slot");
}

/**
 * What a limit has that is not a default.
 * @type {(type: string, limit: Limit) => string[]}
 */
export function terms(
    type,
    { amount, burst = amount, per, scope, window, queue_ms, fair, reduce },
) {
    return [
        burst !== amount && `burst ${quantity(type, burst)}`,
        scope === "cluster" && "cluster",
        window === "fixed" && !(`${per}` in CALENDAR_PERIODS) && "fixed window",
        fair && `fair by ${fair}`,
        queue_ms && `queue ${duration(queue_ms)}`,
        reduce &&
            `to ${quantity(type, reduce.to)} when ${reduce.signal} reaches ${number(reduce.at)}`,
        reduce?.clear && reduce.clear !== reduce.at && `clear below ${number(reduce.clear)}`,
    ].filter((term) => typeof term === "string");
}

/** @param {number} ms */
export function duration(ms) {
    if (ms < 1000) return `${Math.round(ms)} ms`;
    if (ms < 10_000) return `${Math.round(ms / 100) / 10} s`;
    if (ms < 90_000) return `${Math.round(ms / 1000)} s`;
    if (ms < 90 * 60_000) return `${Math.round(ms / 60_000)} min`;
    /** @type {(large: string, small: number, unit: string) => string} */
    const both = (large, small, unit) => (small > 0 ? `${large} ${small} ${unit}` : large);
    const [minutes, hours] = [Math.round(ms / 60_000), Math.round(ms / 3_600_000)];
    if (hours < 48) return both(`${Math.floor(minutes / 60)} h`, minutes % 60, "min");
    return both(plural(Math.floor(hours / 24), "day"), hours % 24, "h");
}

/**
 * In UTC, as the server's logs and fixed windows are.
 * @param {string} time
 */
export const instant = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

/** @type {(time: string, nowMs: number) => string} */
export function ago(time, nowMs) {
    const ms = nowMs - Date.parse(time);
    return ms < 10_000 ? "just now" : `${duration(ms)} ago`;
}

/** @type {(until: string, nowMs: number) => string} */
export const left = (until, nowMs) => `${duration(Math.max(0, Date.parse(until) - nowMs))} left`;

/**
 * When a wait ends. A long one also has its time of day, which can be passed on to a tenant.
 * @type {(waitMs: number, nowMs: number) => string}
 */
export function when(waitMs, nowMs) {
    const soon = `in ${duration(waitMs)}`;
    const end = new Date(Math.round((nowMs + waitMs) / 60_000) * 60_000);
    if (waitMs < 600_000 || !(end.getUTCFullYear() < 10_000)) return soon;
    const time = end.toISOString();
    const day = new Date(nowMs).toISOString().startsWith(time.slice(0, 10))
        ? ""
        : time.slice(0, 10);
    return `${soon}, at ${day && `${day} `}${time.slice(11, 16)} UTC`;
}
