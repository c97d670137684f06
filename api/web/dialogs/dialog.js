// A modal form that makes one write. Every dialog's preview, save, cancel, failure and sign-in run
// here, so that they all keep the same rules:
// - A write is tried as a dry run first, and goes ahead only once what that says has been on show.
// - It cannot be cancelled while it is under way, since the server would make it all the same.
// - A failure keeps what was typed, and says so if the write may have been made.
// - A token that is refused can be replaced without leaving the dialog.
import { hasStatus, hasToken, isInDoubt, messageOf } from "../core/api.js";
import { byId, h, render } from "../core/dom.js";
import { number } from "../core/format.js";
import { refresh } from "../core/poll.js";
import { server, signIn, watchServer } from "../core/server.js";
import { muted, notice } from "../parts/blocks.js";
import { button, field, input } from "../parts/controls.js";

const TYPING_PAUSE_MS = 350;
const MOST_WARNINGS = 12;
const LINE_PX = 24;

/** @typedef {import("../core/dom.js").Child} Child */

/**
 * What a dry run found. If it has either part, it is shown before the write is made.
 * @typedef {object} Preview
 * @property {string[]} [warnings]
 * @property {Child} [outcome] what the write would do; it goes below the fields
 * @property {boolean} [isRoutine] the outcome holds no surprise, so a write need not wait for it
 */

/**
 * @typedef {object} Plan
 * @property {string} title
 * @property {Child} content
 * @property {string} action the label of the button that submits
 * @property {(signal: AbortSignal) => Promise<Preview>} [preview] tries the write as a dry run:
 *     at the start and after each edit, whenever the required fields are filled in
 * @property {(report: (progress: Child) => void) => Promise<void>} submit makes the write; the
 *     dialog closes once this has succeeded
 * @property {(error: unknown) => Child} [explain] words for a failure, where the server's won't do
 * @property {HTMLElement} [aside] another button
 * @property {boolean} [isWide]
 * @property {boolean} [isDestructive]
 * @property {boolean} [isSignIn]
 */

/**
 * For an edit that a button makes, where no field sends the event.
 * @param {Element} within
 */
export const noteEdit = (within) => within.dispatchEvent(new Event("input", { bubbles: true }));

/** @param {string[]} warnings */
const warningNotices = (warnings) => [
    ...warnings.slice(0, MOST_WARNINGS).map((warning) => notice("warn", warning)),
    warnings.length > MOST_WARNINGS &&
        notice("warn", `There are ${number(warnings.length - MOST_WARNINGS)} more warnings.`),
];

/**
 * The second click of a double click, or a key that is held down, was meant for whatever came
 * before: the button that opened this dialog, or a form that had no warning yet.
 * @param {HTMLFormElement} form
 * @param {HTMLElement} confirm
 */
function ignoreRepeats(form, confirm) {
    confirm.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
    form.addEventListener("keydown", (event) => {
        if (event.key === "Enter" && event.repeat) event.preventDefault();
    });
}

/**
 * A long form scrolls, and what is at its end may never have been in sight.
 * @param {HTMLElement} element
 */
function isBelowFold(element) {
    const fold = element.closest(".dialog-body")?.getBoundingClientRect().bottom ?? Infinity;
    const { top, height } = element.getBoundingClientRect();
    return top + Math.min(height, LINE_PX) > fold + 1;
}

/** @param {Plan} plan */
function layOut({ title, content, action, aside, isWide, isDestructive }) {
    const outcome = h("div", { class: "outcome" });
    const body = h("fieldset", {}, content, outcome);
    const messages = h("div", { class: "messages", role: "alert" });
    const progress = h("span", { class: "grow muted", role: "status" });
    const confirm = h("button", { class: isDestructive ? "primary grave" : "primary" }, action);
    const cancel = button("Cancel", () => element.close());
    const form = h(
        "form",
        {},
        h("h2", {}, title),
        h("div", { class: "dialog-body" }, body),
        messages,
        h("div", { class: "dialog-foot" }, aside, progress, cancel, confirm),
    );
    const element = h("dialog", { class: isWide && "wide", "aria-label": title }, form);
    ignoreRepeats(form, confirm);
    return { element, form, body, outcome, messages, progress, confirm, cancel };
}

/** @param {Plan} plan */
export function openDialog(plan) {
    const { element, form, body, outcome, messages, progress, confirm, cancel } = layOut(plan);
    const life = new AbortController();
    /** Ends when the form is edited, and with it the dry run of what the form held. */
    let draft = new AbortController();
    let timer = 0;
    /** @type {"editing" | "checking" | "writing"} */
    let stage = "editing";
    /** @type {unknown} */
    let failure = null;
    /** @type {string[]} */
    let warnings = [];
    let mayHaveWritten = false;

    function failureNotice() {
        if (plan.isSignIn) {
            const why = failure ?? (hasToken() && server.tokenTrouble);
            return Boolean(why) && notice("bad", messageOf(why));
        }
        if (server.tokenTrouble || hasStatus(failure, 401))
            return notice(
                "bad",
                "The server no longer takes your token. What you typed is kept. ",
                button("Sign in", openSignIn),
            );
        if (failure === null) return null;
        if (mayHaveWritten && hasStatus(failure, 404, 409, 412))
            return notice(
                "warn",
                "Your earlier attempt seems to have been made: see the audit trail.",
            );
        return notice(
            "bad",
            plan.explain?.(failure) || messageOf(failure),
            hasStatus(failure, 403) && hasToken() && " ",
            hasStatus(failure, 403) && hasToken() && button("Use another token", openSignIn),
        );
    }

    function show() {
        const isWriting = stage === "writing";
        render(messages, failureNotice(), warningNotices(warnings));
        confirm.setAttribute("aria-disabled", String(stage !== "editing"));
        if (isWriting) confirm.focus();
        for (const control of [body, cancel, plan.aside])
            control?.toggleAttribute("disabled", isWriting);
        element.setAttribute("closedby", isWriting ? "none" : "closerequest");
    }

    /** @param {unknown} error */
    function fail(error) {
        failure = error;
        show();
    }

    function endDraft() {
        clearTimeout(timer);
        draft.abort();
        draft = new AbortController();
        return draft.signal;
    }

    /** Says whether the dry run passed, and told nothing that was not on show already. */
    async function rehearse() {
        const signal = endDraft();
        try {
            const found = (form.matches(":valid") && (await plan.preview?.(signal))) || {};
            if (signal.aborted) return false;
            const known = { warnings, outcome: outcome.textContent };
            warnings = found.warnings ?? [];
            render(outcome, found.outcome);
            fail(null);
            const isUnseen = outcome.textContent !== known.outcome || isBelowFold(outcome);
            const isNews = !found.isRoutine && outcome.textContent !== "" && isUnseen;
            if (isNews && stage === "checking") outcome.scrollIntoView({ block: "nearest" });
            return !isNews && warnings.every((warning) => known.warnings.includes(warning));
        } catch (error) {
            if (signal.aborted) return false;
            warnings = [];
            render(outcome);
            fail(error);
            return false;
        }
    }

    async function write() {
        stage = "writing";
        fail(null);
        render(progress, plan.isSignIn ? "" : "Working…");
        try {
            await plan.submit((words) => render(progress, words));
            element.close();
        } catch (error) {
            failure = error;
            mayHaveWritten ||= isInDoubt(error);
            if (isInDoubt(error)) refresh();
            // A browser may close a dialog however it is told not to, and this must not go unseen.
            if (!element.open) open();
        }
        render(progress);
    }

    async function submit() {
        if (stage !== "editing") return;
        stage = "checking";
        show();
        render(progress, "Checking…");
        const isCleared = await rehearse();
        const isNews = !isCleared && failure === null && (warnings.length || outcome.textContent);
        render(progress, isNews ? `Read this, then press ${plan.action} again.` : "");
        if (isCleared && element.open) await write();
        stage = "editing";
        show();
        if (plan.isSignIn) form.querySelector("input")?.select();
    }

    function open() {
        document.body.append(element);
        element.showModal();
    }

    form.addEventListener("submit", (event) => {
        event.preventDefault();
        void submit();
    });
    form.addEventListener("input", () => {
        endDraft();
        render(progress);
        fail(null);
        timer = setTimeout(rehearse, TYPING_PAUSE_MS);
    });
    element.addEventListener("cancel", (event) => stage === "writing" && event.preventDefault());
    element.addEventListener("close", () => {
        if (element.open) return;
        endDraft();
        life.abort();
        element.remove();
        // Whatever opened it may be gone by now.
        if (document.activeElement === document.body) byId("view").focus({ preventScroll: true });
    });

    let secrets = server.signIns;
    watchServer(() => {
        if (secrets !== server.signIns && stage === "editing") void rehearse();
        secrets = server.signIns;
        show();
    }, life.signal);
    open();
    if (plan.preview) void rehearse();
    return { form, fail, close: () => element.close() };
}

/** @typedef {ReturnType<typeof openDialog>} Dialog */

/** Asks for a token, and keeps it only if the server takes it. */
export function openSignIn() {
    const secret = input({ type: "password", required: true, autocomplete: "current-password" });
    openDialog({
        title: "Sign in",
        content: [
            h("p", {}, "Enter a reader's secret to look, or an admin's to make changes."),
            field("Token", secret),
            muted("Secrets are in the server's tokens file. This tab keeps it until it is closed."),
        ],
        action: "Sign in",
        submit: () => signIn(secret.value.trim()),
        isSignIn: true,
    });
}
