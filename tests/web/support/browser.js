// One Chromium for all tests, and pages that note whatever goes wrong in them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { Quotad } from "./quotad.js";

const PATIENCE_MS = 30_000;

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

export const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
});

/** Waits until `read` gives something truthy, and returns that. */
export async function until(what, read) {
    for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(50)) {
        const value = await read();
        if (value) return value;
    }
    assert.fail(`never saw ${what}`);
}

export const ready = (node) =>
    until("a ready node", async () => (await fetch(`${node.url}/readyz`)).ok);

/** The node `east`, once it has its primary's quotas. */
export async function startFollower(primary) {
    const follower = new Quotad({ flags: ["--primary", primary.url, "--node-id", "east"] });
    await ready(await follower.start());
    return follower;
}

/** `expected` matches the failed requests that the test provokes, which Chromium logs as errors. */
export async function openPage(quotad, { expected, ...options } = {}) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => (faults.push(`alert ${dialog.message()}`), dialog.dismiss()));
    page.on("request", (request) => {
        if (!request.url().startsWith(`${quotad.url}/`)) faults.push(`fetched ${request.url()}`);
    });
    page.on("console", (message) => {
        const line = `${message.text()} ${message.location().url}`;
        const isExpected = line.startsWith("Failed to load") && expected?.test(line);
        if (["error", "warning"].includes(message.type()) && !isExpected) faults.push(line);
    });
    return Object.assign(page, {
        faults,
        visit: (view = "") => page.goto(`${quotad.url}/#/${view}`),
        see: (text, scope = page) =>
            scope.getByText(text).filter({ visible: true }).first().waitFor(),
        button: (name, scope = page) => scope.getByRole("button", { name, exact: true }),
        field: (label, scope = page) => scope.getByLabel(label, { exact: true }),
        row: (text) => page.locator("tbody tr").filter({ hasText: text }),
        rowNames: () => page.locator("tbody th").allTextContents(),
        dialog: page.getByRole("dialog"),
    });
}

/** A server and a page for one test. Any fault in the page, a CSP violation too, fails it. */
export async function setUp(t, { flags, tokens, ...options } = {}) {
    const quotad = await new Quotad({ flags, tokens }).start();
    const opening = openPage(quotad, options);
    t.after(async () => {
        await opening.then((page) => page.close()).finally(() => quotad.remove());
        assert.deepEqual((await opening).faults, []);
    });
    const page = await opening;
    return { quotad, page };
}

/** A server that lasts as long as the test. */
export async function startQuotad(t, options) {
    const quotad = await new Quotad(options).start();
    t.after(() => quotad.remove());
    return quotad;
}

/** A page for a server that is behind a proxy. Any fault in it fails the test. */
export async function pageAt(t, url, options) {
    const page = await openPage({ url }, options);
    t.after(() => page.close().then(() => assert.deepEqual(page.faults, [])));
    return page;
}

/** Enters the secret of a line of a tokens file. */
export async function signIn(page, line) {
    await page.field("Token").fill(line.split(" ")[2]);
    await page.keyboard.press("Enter");
}

/** Presses Tab until `target` has the focus. */
export async function tabTo(page, target) {
    await target.waitFor();
    for (let presses = 0; presses < 80; presses++) {
        if (await target.and(page.locator(":focus")).count()) return;
        await page.keyboard.press("Tab");
    }
    assert.fail(`Tab never reaches ${target}`);
}
