import assert from "node:assert/strict";
import { test } from "node:test";
import { setUp, until } from "./support/browser.js";

const QUOTAS = 100_000;
const userOf = (number) => `u${String(number).padStart(6, "0")}`;

test("with 100,000 quotas, the page and its requests stay small", async (t) => {
    const { quotad, page } = await setUp(t, { expected: /400.*regex/ });
    await quotad.limit("groups/first", "1/sec");
    const limits = { request_number: "10/day" };
    const quotas = Array.from({ length: QUOTAS }, (_, at) => ({
        subject: `users/${userOf(at)}`,
        limits,
    }));
    await quotad.call("POST", "/v1/import", { quotas });
    await quotad.admitted({ user: userOf(QUOTAS - 1) }, 4);

    const sizes = [];
    page.on("response", (response) => sizes.push(Number(response.headers()["content-length"])));
    const startsWith = (name) =>
        until(`${name} first`, async () => (await page.rowNames())[0] === name);

    await page.visit();
    await page.see(/of 100,000 changes/);
    await page.visit("quotas");
    await startsWith("groups/first");
    await page.button("Next").click();
    await startsWith("users/u000024");
    await page.keyboard.press("Enter");
    await startsWith("users/u000049");
    await page.button("Previous").click();
    await startsWith("users/u000024");
    assert.ok((await page.locator("*").count()) < 1000);

    await page.field("Name").fill("U09999");
    await page.see("6 of 10 left", page.row("users/u099999"));
    assert.equal((await page.rowNames()).length, 10);
    await page.field("Match").selectOption("regex");
    await page.field("Name").fill("u(");
    await page.see("is not a regular expression");
    await page.field("Name").fill("u0{4}[4]2");
    await startsWith("users/u000042");

    await page.visit("audit");
    await page.getByRole("link", { name: "Skip to earlier revisions" }).click();
    await page.see("groups/first");

    await page.field("Find a tenant").fill("99999");
    await page.keyboard.press("Enter");
    await page.see("6 of 10 left");
    assert.ok(Math.max(...sizes) < 100_000, `a reply of ${Math.max(...sizes)} bytes`);
});
