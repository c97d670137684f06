// A real quotad on a port and in a folder of its own, and a real Redis for it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const HOSTILE = "<img src=x onerror=alert(1)>";

/** Years from the browser's clock, so that a time taken from the wrong one shows. */
export const MANUAL_CLOCK = ["--manual-clock", "2040-01-01T00:00:00Z"];

const running = new Set();

// No server outlives the tests, however they end.
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));
process.on("SIGTERM", () => process.exit(1));

/** Has a child process end with the tests, at the latest. */
export function adopt(child) {
    running.add(child.once("exit", () => running.delete(child)));
    return child;
}

/** For a server that cannot choose a port for itself. */
export async function freePort() {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await once(probe.close(), "close");
    return port;
}

/** A Redis that saves nothing. Kill its `process` to end it. */
export async function startRedis() {
    const port = await freePort();
    const flags = ["--bind", "127.0.0.1", "--port", port, "--save", ""];
    const child = adopt(spawn("redis-server", flags, { stdio: ["ignore", "pipe", "inherit"] }));
    for await (const line of createInterface(child.stdout)) {
        if (line.includes("Ready to accept"))
            return { process: child, url: `redis://127.0.0.1:${port}` };
    }
    throw new Error("redis-server did not start");
}

/** A lone etcd that lasts as long as the test. Returns its address and its process. */
export async function startEtcd(t) {
    const folder = mkdtempSync(join(tmpdir(), "quotad-etcd-"));
    const [url, peers] = [await freePort(), await freePort()].map(
        (port) => `http://127.0.0.1:${port}`,
    );
    const flags = [
        ...["--data-dir", folder, "--listen-client-urls", url, "--advertise-client-urls", url],
        ...["--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers],
        ...["--initial-cluster", `default=${peers}`],
    ];
    const child = adopt(spawn("etcd", flags, { stdio: "ignore" }));
    const exit = once(child, "exit");
    t.after(async () => {
        child.kill("SIGKILL");
        await exit;
        rmSync(folder, { recursive: true });
    });
    return { url, process: child };
}

export class Quotad {
    folder = mkdtempSync(join(tmpdir(), "quotad-web-"));

    /** With `tokens`, the lines of a tokens file, calls use the secret of its first line. */
    constructor({ flags = [], tokens } = {}) {
        this.flags = [...flags, "--data", join(this.folder, "data"), "--log-level", "error"];
        if (tokens) this.flags.push("--tokens", this.writeTokens(tokens));
    }

    writeTokens(lines) {
        const path = join(this.folder, "tokens");
        writeFileSync(path, `${lines.join("\n")}\n`, { mode: 0o600 });
        this.secret = lines[0].split(" ")[2];
        return path;
    }

    /** A second start takes the same port. */
    async start() {
        const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
        this.process = spawn(process.env.QUOTAD, [...this.flags, "--listen", listen], {
            stdio: ["ignore", "pipe", "inherit"],
        });
        running.add(this.process);
        this.exit = once(this.process, "exit").finally(() => running.delete(this.process));
        for await (const line of createInterface(this.process.stdout)) {
            this.url = line.replace("listening on ", "");
            return this;
        }
        throw new Error("quotad did not start");
    }

    async stop() {
        this.process.kill("SIGCONT");
        this.process.kill("SIGTERM");
        assert.deepEqual(await this.exit, [0, null]);
    }

    async remove() {
        await this.stop().finally(() => rmSync(this.folder, { recursive: true }));
    }

    async call(method, path, body, headers = {}) {
        const response = await fetch(this.url + path, {
            method,
            headers: { ...headers, ...(this.secret && { Authorization: `Bearer ${this.secret}` }) },
            body: JSON.stringify(body),
        });
        const text = await response.text();
        assert.ok(response.ok, `${method} ${path}: ${text}`);
        return text ? JSON.parse(text) : null;
    }

    get = (path) => this.call("GET", path);
    set = (subject, quota, comment = "") =>
        this.call("PUT", `/v1/quotas/${subject}`, quota, { "X-Comment": comment });
    limit = (subject, rate) => this.set(subject, { limits: { request_number: rate } });
    quotas = async () => (await this.get("/v1/quotas")).quotas;
    advance = (ms) => this.call("POST", "/v1/clock", { advance_ms: ms });

    /** Sends a check `count` times, and says how many were admitted. */
    async admitted(check, count) {
        const answers = await this.call("POST", "/v1/check", Array(count).fill(check));
        return answers.filter((answer) => answer.allowed).length;
    }
}
