// Reads that cover every node, where this one can ask the others.
import { get, hasStatus } from "./api.js";
import { isFollower } from "./server.js";

/**
 * A token with a scope is not told the node's role, so it finds a follower out by its redirect.
 * @type {<Reply>(path: string, query: import("./api.js").Query, signal?: AbortSignal) =>
 *     Promise<Reply & Coverage>}
 */
export async function getFromAllNodes(path, query, signal) {
    try {
        if (!isFollower()) return await get(path, { ...query, nodes: "all" }, signal);
    } catch (error) {
        if (!hasStatus(error, 307)) throw error;
    }
    return Object.assign(await get(path, query, signal), { isLocal: true });
}
