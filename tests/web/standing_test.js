import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, setUp, signIn, until } from "./support/browser.js";

const ADMIN = "ops admin admin-secret-0123456789";
const READER = "viewer reader reader-secret-0123456789";
const CALLER = "rs1 caller caller-secret-0123456789";

test("a token is asked for, and one that is wrong, weak or withdrawn is told apart", async (t) => {
    const { quotad, page } = await setUp(t, {
        tokens: [ADMIN, READER, CALLER],
        expected: /40[13]/,
    });
    await quotad.admitted({ user: "alice" }, 10);
    await page.visit();
    await signIn(page, "nobody admin wrong-é😀");
    await page.see("the token is not in the tokens file");
    await signIn(page, CALLER);
    await page.see("has the role caller");

    const throttle = page.button("Throttle for an hour: alice");
    await signIn(page, READER);
    await page.see("Read only.");
    await throttle.and(page.locator(":disabled")).waitFor();

    await page.button("Use another token").click();
    await signIn(page, ADMIN);
    await page.dialog.waitFor({ state: "detached" });
    await page.reload();
    await throttle.click();
    await page.field("Limit").fill("77");

    quotad.writeTokens([`${ADMIN}-new`]);
    quotad.process.kill("SIGHUP");
    await page.see("The server no longer takes your token.", page.dialog);
    await page.keyboard.type("7");
    await page.button("Sign in").click();
    await page.see("The token was refused", page.getByRole("dialog", { name: "Sign in" }));
    await page.keyboard.press("Escape");
    await page.button("Sign in").click();
    await signIn(page, `${ADMIN}-new`);
    await page.button("Throttle").click();
    await page.see("by ops");
    await page.see("777/");

    quotad.writeTokens([`${ADMIN.replace("admin", "reader")}-new`]);
    quotad.process.kill("SIGHUP");
    await page.see("Read only.");

    await page.button("Sign out").click();
    await page.field("Token").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length + localStorage.length), 0);
});

test("banners tell of enforcement, and of a server that is gone or frozen", async (t) => {
    const { quotad, page } = await setUp(t, { expected: /net::ERR_/, ...PHONE });
    const unreachable = page.getByText("The server is unreachable.");
    await page.visit();
    for (const enforcement of ["observe", "off"]) {
        await quotad.call("PATCH", "/v1/settings", { enforcement });
        await page.see(`Enforcement is ${enforcement}.`);
    }
    await page.see("observe → off");
    await page.evaluate(() => window.scrollTo(0, document.body.scrollHeight));
    assert.ok((await page.evaluate(() => window.scrollY)) > 0);
    assert.equal((await page.locator("#banners").boundingBox()).y, 0);

    await quotad.stop();
    await unreachable.waitFor();
    await page.see("observe → off");
    await quotad.start();
    await unreachable.waitFor({ state: "detached" });
    quotad.process.kill("SIGSTOP");
    await unreachable.waitFor();
    quotad.process.kill("SIGCONT");
    await unreachable.waitFor({ state: "detached" });
});

test("a hidden tab asks for nothing, and nor does a view that was left", async (t) => {
    const { page } = await setUp(t, { flags: ["--top", "off"], expected: /409/ });
    // A headless browser never hides a tab by itself.
    const setHidden = (hidden) =>
        page.evaluate((value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }, hidden);
    await page.visit();
    await page.see("top is off");
    await page.visit("signals");
    await page.see("No signal has been reported");
    await setHidden(true);

    let paths = [];
    page.on("request", (request) => paths.push(new URL(request.url()).pathname));
    await until("three quiet seconds", async () => {
        paths = [];
        await page.waitForTimeout(3000);
        return paths.length === 0;
    });
    await setHidden(false);
    await until("polling", () => paths.includes("/v1/signals") && paths.includes("/metrics"));
    assert.ok(!paths.includes("/v1/top"));
});

test("a token with a scope explains, throttles and audits within it", async (t) => {
    const lead = "lead admin lead-secret-0123456789 namespaces/shop";
    const { quotad, page } = await setUp(t, { tokens: [ADMIN, lead], expected: /401/ });
    await quotad.limit("namespaces/shop", "1000/sec");
    const limits = { request_number: "500/sec" };
    const quotas = ["tables/shop:a", "tables/bank:a"].map((subject) => ({ subject, limits }));
    await quotad.call("POST", "/v1/import", { quotas });
    await quotad.admitted({ user: "etl", table: "shop:a" }, 40);
    await page.visit("quotas");
    await signIn(page, lead);
    await page.see("your ceiling", page.row("namespaces/shop"));

    await page.visit("explain?user=etl&table=shop:a");
    await page.see("outside your scope");
    await page.see("500/sec", page.row("tables/shop:a"));
    await page.visit("audit");
    await page.see("tables/shop:a");
    assert.equal(await page.getByText(/of 2 changes|bank/).count(), 0);
    await page.visit("?by=table");
    await page.button("Throttle for an hour: shop:a").click();
    await page.button("Block").click();
    await page.button("Throttle").click();
    await page.see("Throttled shop:a");
    assert.equal(await quotad.admitted({ user: "etl", table: "shop:a" }, 1), 0);
});
