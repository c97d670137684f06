// Runs every *_test.js in this one process, so that they share a browser.
import { readdirSync } from "node:fs";
import { after, describe } from "node:test";
import { browser } from "./support/browser.js";

const names = readdirSync(new URL(".", import.meta.url)).filter((name) =>
    name.endsWith("_test.js"),
);

// Tests spend most of their time waiting for the next poll.
describe("the dashboard", { concurrency: 4 }, async () => {
    after(() => browser.close());
    for (const name of names) await import(`./${name}`);
});
