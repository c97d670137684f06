// The answer that a check would get, in words.
import { h } from "../core/dom.js";
import { duration, number, rate, when } from "../core/format.js";
import { nowMs, server } from "../core/server.js";
import { readable } from "../core/subject.js";
import { name, notice } from "./blocks.js";
import { shareLeft } from "./gauge.js";

const SPENT_SHARE = 0.15;

/** @type {Record<string, string>} */
const REASONS = {
    quota_exceeded: "a limit has no room",
    blocked: "a limit of 0 blocks it",
    no_slot: "every slot is held",
    region_unavailable: "the region is quarantined, since it stopped answering",
};

/** @param {Quote} quote */
const quoted = (quote) => [`${quote.type} ${rate(quote)} of `, name(readable(quote.subject))];

/**
 * A busy bucket has room for a moment at a time, so one answer alone would mislead.
 * @param {Explained} limit
 */
const isSpent = ({ layer, remaining, burst, amount, shares = 1, share }) =>
    layer !== "shadow" && !share && shareLeft(remaining * shares, burst ?? amount) < SPENT_SHARE;

/**
 * With no work given, the server also lists the limits that only a flagged request meets.
 * @param {string} type
 */
function flagRemark(type) {
    const [flag] = /^(atomic|background)/.exec(type) ?? [];
    return flag ? `, which holds back only ${flag} requests` : "";
}

/** @param {Answer} answer */
function waitWords({ reason, retry_after_ms }) {
    // The wait that a refusal quotes for a slot is only how soon to ask again.
    if (reason === "no_slot") return "There is room again when a slot is freed.";
    return retry_after_ms && `There is room again ${when(retry_after_ms, nowMs())}.`;
}

function degradedWords() {
    const shares = "each node admits only its own share of a cluster limit.";
    if (!server.status) return `At present ${shares}`;
    return `${server.status.redis ? "Redis is out of reach" : "There is no Redis"}, so ${shares}`;
}

/** @param {Explanation} explanation */
function nodeWords({ refused_on = [], admitted_on = [] }) {
    if (refused_on.length === 0 || admitted_on.length === 0) return null;
    const others =
        admitted_on.length === 1 ? "One other node" : `${admitted_on.length} other nodes`;
    return `That is on ${refused_on.join(", ")}. ${others} would admit it.`;
}

/**
 * `work` is what the title says is admitted or refused, or "" for the request as it was described.
 * @type {(explanation: Explanation, work: "" | "Reads" | "Writes", spent: Explained[]) =>
 *     HTMLElement}
 */
function verdict(explanation, work, spent) {
    const answer = /** @type {Answer} */ (explanation.answer);
    const { allowed, reason = "", limit, shadow, reduced } = answer;
    const isClose = allowed && spent.length > 0;
    const isQuoted = limit && !isClose && reason !== "region_unavailable";
    const lines = [
        ...(isClose ? spent : []).map((one) => [
            "Little or nothing is left of ",
            ...quoted(one),
            flagRemark(one.type),
            ".",
        ]),
        isQuoted && [allowed ? "The tightest limit is " : "The limit is ", ...quoted(limit), "."],
        waitWords(answer),
        nodeWords(explanation),
        answer.delay_ms && `It would queue for ${duration(answer.delay_ms)}.`,
        answer.exceeded && "It would borrow idle capacity from the server.",
        answer.degraded && degradedWords(),
        reduced && [
            "A limit is reduced, since ",
            name(reduced.signal),
            ` is at ${number(reduced.value)}.`,
        ],
        shadow && [
            "If enforced, ",
            ...("subject" in shadow ? quoted(shadow) : [shadow.reason]),
            " would refuse it.",
        ],
    ];
    const outcome = allowed ? "Admitted" : "Refused";
    const title = work ? `${work} are ${outcome.toLowerCase()} now` : `${outcome} now`;
    const cause = allowed
        ? isClose && ", but a limit is nearly used up"
        : `: ${REASONS[reason] ?? reason}`;
    return h(
        "div",
        { class: "verdict" },
        notice(
            isClose ? "warn" : allowed ? "good" : "bad",
            h("h2", {}, title, cause),
            lines.map((line) => (line ? h("p", {}, line) : null)),
        ),
    );
}

/** @param {Answer | undefined} answer */
const gist = (answer) =>
    answer?.allowed ? "" : [answer?.reason, answer?.limit?.subject, answer?.limit?.type].join();

/**
 * One verdict, or where a read and a write fare differently one for each, with a refusal first.
 * @type {(asked: Explanation, write: Explanation | null) => HTMLElement[]}
 */
export function verdicts(asked, write) {
    const spent = asked.limits.filter(isSpent);
    if (!asked.answer) {
        const whose = `this request's ${asked.withheld?.join(" and ")}`;
        return [
            notice("plain", `The answer also depends on ${whose}, which is outside your scope.`),
        ];
    }
    if (!write || gist(write.answer) === gist(asked.answer)) return [verdict(asked, "", spent)];
    /** @param {string} side */
    const without = (side) => spent.filter(({ type }) => !type.includes(side));
    const both = [
        verdict(asked, "Reads", without("write_")),
        verdict(write, "Writes", without("read_")),
    ];
    return asked.answer.allowed ? both.reverse() : both;
}
