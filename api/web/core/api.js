// Calls the API, with the token if there is one. The token lasts as long as the browser tab.

/** Storage is by origin, and a proxy may serve several quotads under one. */
const TOKEN_KEY = `quotad-token ${new URL(".", location.href).pathname}`;
const READ_TIMEOUT_MS = 30_000;
const WRITE_TIMEOUT_MS = 120_000;

/** What a proxy says when it got no answer from quotad. */
const GATEWAY_STATUSES = [502, 503, 504];
/** How the API words a failure that does not take the write back. */
const IS_STORED = /is stored, |may yet be stored/;

/** The `status` of a call that got no answer. */
export const NO_ANSWER = 0;

export class Problem extends Error {
    /**
     * @param {number} status
     * @param {string} detail
     * @param {boolean} [isInDoubt] whether a write may have been made in spite of it
     */
    constructor(status, detail, isInDoubt = false) {
        super(detail);
        this.status = status;
        this.isInDoubt = isInDoubt;
    }
}

/** @type {(error: unknown, ...statuses: number[]) => boolean} */
export const hasStatus = (error, ...statuses) =>
    error instanceof Problem && statuses.includes(error.status);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const isInDoubt = (error) => error instanceof Problem && error.isInDoubt;

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

/** @param {string | null} secret */
export function setToken(secret) {
    if (secret === null) sessionStorage.removeItem(TOKEN_KEY);
    else sessionStorage.setItem(TOKEN_KEY, secret);
}

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * Leaves out parameters that are empty.
 * @type {(path: string, query?: Query) => string}
 */
export function withQuery(path, query = {}) {
    const parameters = new URLSearchParams();
    for (const [name, value] of Object.entries(query))
        if (value || value === 0) parameters.set(name, String(value));
    const text = parameters.toString();
    return text ? `${path}?${text}` : path;
}

/**
 * fetch sends each character of a header as one byte, and the server wants UTF-8.
 * @param {string} text
 */
const asHeader = (text) =>
    String.fromCharCode(...new TextEncoder().encode(text.replace(/[\0\r\n]/g, " ")));

/**
 * @typedef {object} Call
 * @property {Query} [query]
 * @property {unknown} [body] sent as JSON, unless it is a Blob
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 * @property {number} [timeoutMs]
 * @property {string | null} [token] to try in place of the stored one
 */

/** @type {(method: string, call: Call) => Problem} */
function unanswered(method, call) {
    const isWrite = method !== "GET" && !call.query?.dry_run;
    const doubt = " The change may have been made; the audit trail will show.";
    return new Problem(NO_ANSWER, `The server did not answer.${isWrite ? doubt : ""}`, isWrite);
}

/** @type {(method: string, path: string, call: Call) => Promise<[Response, string]>} */
async function exchange(method, path, call) {
    const { token = sessionStorage.getItem(TOKEN_KEY) } = call;
    const headers = new Headers();
    for (const [name, value] of Object.entries(call.headers ?? {}))
        headers.set(name, asHeader(value));
    if (token) headers.set("Authorization", asHeader(`Bearer ${token}`));
    const deadline = AbortSignal.timeout(
        call.timeoutMs ?? (method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS),
    );
    try {
        const response = await fetch(withQuery(path, call.query), {
            method,
            headers,
            body: call.body instanceof Blob ? call.body : JSON.stringify(call.body),
            signal: call.signal ? AbortSignal.any([call.signal, deadline]) : deadline,
            redirect: "manual",
            cache: "no-store",
        });
        return [response, await response.text()];
    } catch {
        throw unanswered(method, call);
    }
}

/**
 * Paths are relative, so that a proxy may add a prefix.
 * @type {(method: string, path: string, call?: Call) => Promise<{text: string, headers: Headers}>}
 */
export async function requestReply(method, path, call = {}) {
    const [response, text] = await exchange(method, path, call);
    const { ok, status, headers } = response;
    if (ok) return { text, headers };
    if (response.type === "opaqueredirect")
        throw new Problem(307, "This node is a follower. Use the primary's dashboard for that.");
    if (headers.get("Content-Type")?.includes("problem+json")) {
        const { detail, code } = JSON.parse(text);
        throw new Problem(status, detail, code === "unacknowledged" || IS_STORED.test(detail));
    }
    if (GATEWAY_STATUSES.includes(status)) throw unanswered(method, call);
    throw new Problem(status, `A proxy in front of quotad answered ${status}.`);
}

/** @type {(method: string, path: string, call?: Call) => Promise<string>} */
export const requestText = async (method, path, call) =>
    (await requestReply(method, path, call)).text;

/** @type {<Reply>(method: string, path: string, call?: Call) => Promise<Reply>} */
export const request = async (method, path, call) =>
    JSON.parse(await requestText(method, path, call));

/** @type {<Reply>(path: string, query: Query, signal?: AbortSignal) => Promise<Reply>} */
export const get = (path, query, signal) => request("GET", path, { query, signal });
