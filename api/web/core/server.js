// What every view needs to know of the server: whether it answers, its clock, and what we may do.
import {
    get,
    hasStatus,
    hasToken,
    messageOf,
    NO_ANSWER,
    request,
    requestText,
    setToken,
} from "./api.js";
import { poll, refresh, setPaused } from "./poll.js";
import { readEnforcement, recordTraffic } from "./traffic.js";

const HEARTBEAT_MS = 1000;
const HEARTBEAT_TIMEOUT_MS = 5000;
const FOLLOWERS_EVERY_MS = 3000;

export const server = {
    /** Whose token this is. Null until the first heartbeat. */
    me: /** @type {Identity | null} */ (null),
    /** Null also for a token with a scope, to which the status is closed. */
    status: /** @type {Status | null} */ (null),
    /** The server's time at the last heartbeat. */
    nowMs: 0,
    enforcement: "on",
    /** Why the last heartbeat failed, or "". */
    trouble: "",
    /** Why the server wants a token, or another one; or "". */
    tokenTrouble: "",
    /** How many tokens have been entered in this page. */
    signIns: 0,
    followers: /** @type {Follower[]} */ ([]),
    /** Why the primary last refused a node of another cluster, or null. */
    refusedNode: /** @type {string | null} */ (null),
};

const changes = new EventTarget();
const announce = () => changes.dispatchEvent(new Event("change"));

/**
 * Calls `listener` now, and whenever `server` may have changed.
 * @type {(listener: () => void, signal?: AbortSignal) => void}
 */
export function watchServer(listener, signal) {
    changes.addEventListener("change", listener, { signal });
    listener();
}

/** Quota time as of the last heartbeat. The browser's own clock may be far from it. */
export const nowMs = () => server.nowMs || Date.now();

/** Quota time at this moment, for where a heartbeat's age would matter. */
export async function readNowMs() {
    /** @type {{now: string}} */
    const { now } = await get("v1/whoami", {});
    return Date.parse(now);
}

export const isScoped = () => Boolean(server.me?.scope);
/**
 * The subject that a token's scope names is set by someone else.
 * @param {string} path
 */
export const isCeiling = (path) => Boolean(server.me?.scope?.includes(path));

export const isFollower = () => server.status?.role === "follower";
export const canWrite = () => server.me?.role === "admin" && !isFollower();

/** @param {Identity} me */
function requireViewer({ name, role }) {
    if (role !== "admin" && role !== "reader")
        throw new Error(`the token ${name} has the role ${role}, and this needs a reader or admin`);
}

/** @param {unknown} error */
function refuseToken(error) {
    server.tokenTrouble = hasToken()
        ? `The token was refused: ${messageOf(error)}.`
        : "This server needs a token.";
    server.trouble = "";
    setPaused(true);
}

/** What decides which routes are open, and so what every view should show. */
const standing = () => JSON.stringify([server.me, server.status?.role, server.trouble]);

async function readServer() {
    const call = { timeoutMs: HEARTBEAT_TIMEOUT_MS };
    /** @type {Identity & {now: string}} */
    const { now, ...me } = await request("GET", "v1/whoami", call);
    try {
        requireViewer(me);
    } catch (error) {
        return refuseToken(error);
    }
    /** @type {Status | null} */
    const status = me.scope ? null : await request("GET", "v1/status", call);
    const metrics = me.scope ? "" : await requestText("GET", "metrics", call);
    Object.assign(server, { me, status, trouble: "", enforcement: readEnforcement(metrics) });
    server.nowMs = Date.parse(now);
    if (status?.role !== "primary") Object.assign(server, { followers: [], refusedNode: null });
    if (status) recordTraffic(metrics, performance.now());
}

async function beat() {
    const before = standing();
    const { signIns } = server;
    await readServer().catch((error) => {
        if (signIns !== server.signIns) return;
        if (hasStatus(error, 401)) refuseToken(error);
        else if (hasStatus(error, NO_ANSWER)) server.trouble = "The server is unreachable.";
        else server.trouble = `The server is in trouble: ${messageOf(error)}`;
    });
    announce();
    if (standing() !== before) refresh();
}

async function readFollowers() {
    if (server.status?.role !== "primary") return;
    /** @type {Nodes | null} */
    const reply = await get("v1/nodes", {}).catch(() => null);
    // After a failure the last list stands, and the heartbeat reports the trouble.
    if (reply) Object.assign(server, { followers: reply.nodes, refusedNode: reply.refused });
    announce();
}

export function connect() {
    void poll(beat, HEARTBEAT_MS);
    void poll(readFollowers, FOLLOWERS_EVERY_MS);
}

/**
 * Keeps a secret only if the server takes it.
 * @param {string} token
 */
export async function signIn(token) {
    await request("GET", "v1/whoami", { token })
        .then(requireViewer)
        .catch((error) => Promise.reject(new Error(`Could not sign in: ${messageOf(error)}`)));
    setToken(token);
    server.tokenTrouble = "";
    server.signIns++;
    setPaused(false);
    announce();
}
