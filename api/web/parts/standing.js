// How the server stands: a line in the masthead, and banners for whatever is amiss.
import { hasToken, setToken } from "../core/api.js";
import { byId, h, render } from "../core/dom.js";
import { instant, plural } from "../core/format.js";
import { nowMs, server, watchServer } from "../core/server.js";
import { openSignIn } from "../dialogs/dialog.js";
import { badge, muted } from "./blocks.js";
import { button } from "./controls.js";

/** @type {Record<string, string>} */
const ENFORCEMENT = {
    observe: "Checks are charged and reported, but none is refused, even under a throttle.",
    off: "No check is charged or refused, even under a throttle.",
};

/**
 * @type {(tone: import("./blocks.js").Tone, title: string, text: string, action?: HTMLElement) =>
 *     HTMLElement}
 */
const banner = (tone, title, text, action) =>
    h("div", { class: `banner ${tone}` }, h("p", {}, h("strong", {}, title), ` ${text}`), action);

/** @param {NonNullable<Status["primary"]>} primary */
function followerBanner({ url, in_touch, error }) {
    const link = url && /^https?:/.test(url) ? h("a", { href: url }, url) : undefined;
    return in_touch
        ? banner(
              "plain",
              "This node is a follower.",
              "It shows only its own traffic. Make changes on the primary:",
              link,
          )
        : banner("warn", "This follower is out of touch with its primary.", error ?? "", link);
}

/** @type {(status: Status, refusedNode: string | null) => import("../core/dom.js").Piece[]} */
const clusterBanners = ({ fenced, etcd, audit, history }, refusedNode) => [
    fenced && banner("bad", "This primary takes no writes.", fenced),
    !fenced && refusedNode && banner("bad", "A node of another cluster was refused.", refusedNode),
    etcd?.up === false &&
        banner("bad", "etcd is out of reach.", `Checks go on, but writes cannot: ${etcd.error}`),
    audit.ok === false && banner("bad", "The audit trail does not verify.", audit.reason ?? ""),
    history?.error && banner("warn", "The history is not being written.", history.error),
];

function banners() {
    const { status, trouble, tokenTrouble, enforcement, me } = server;
    const reload = status?.last_reload;
    const asOf = me ? `What you see is from ${instant(new Date(nowMs()).toISOString())}. ` : "";
    return [
        trouble && banner("bad", trouble, `${asOf}Trying again.`),
        tokenTrouble && banner("bad", tokenTrouble, "", button("Enter a token", openSignIn)),
        ...(status ? clusterBanners(status, server.refusedNode) : []),
        enforcement !== "on" &&
            banner("warn", `Enforcement is ${enforcement}.`, ENFORCEMENT[enforcement]),
        reload?.error &&
            banner(
                "bad",
                "The quota table cannot be read.",
                `The last good quotas stay in force: ${reload.error}`,
            ),
        !!reload?.skipped_rows &&
            banner(
                "warn",
                `${plural(reload.skipped_rows, "row")} of the quota table cannot be used.`,
                reload.first_skipped ?? "",
            ),
        status?.redis?.up === false &&
            banner(
                "bad",
                "Redis is out of reach.",
                `This node enforces only its share of each cluster limit: ${status.redis.error}`,
            ),
        me?.role === "reader" &&
            !tokenTrouble &&
            banner(
                "plain",
                "Read only.",
                "This is a reader's token, and changes need an admin's.",
                button("Use another token", openSignIn),
            ),
        status?.primary && followerBanner(status.primary),
    ];
}

function signOut() {
    setToken(null);
    location.reload();
}

function summary() {
    const { status, trouble, tokenTrouble } = server;
    const isLive = server.me && !trouble && !tokenTrouble;
    return [
        status && muted(`v${status.version} · revision ${status.revision}`),
        isLive ? badge("good", "Live") : badge(trouble ? "bad" : "plain", "Not connected"),
        hasToken() && button("Sign out", signOut),
    ];
}

export function showStanding() {
    let wantedToken = false;
    watchServer(() => {
        render(byId("banners"), banners());
        render(byId("standing"), summary());
        document.body.classList.toggle("stale", Boolean(server.trouble || server.tokenTrouble));
        // A prompt that opened by itself would take the keys that were meant for a field.
        const isTyping = document.querySelector("dialog, input:focus, textarea:focus");
        if (server.tokenTrouble && !wantedToken && !isTyping) openSignIn();
        wantedToken = server.tokenTrouble !== "";
    });
}
