// A lab provider, load for it, and a browser.

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

export const PATIENCE_MS = 60_000;

/** Starts lab-provider with both listeners on free ports, and `toml` for the rest. */
export async function startLab(toml) {
  const folder = mkdtempSync(join(tmpdir(), "penstock-"));
  const file = join(folder, "provider.toml");
  const save = (text) => writeFileSync(file, `listen = "127.0.0.1:0"\nadmin.listen = "127.0.0.1:0"\n${text}\n`);
  save(toml);
  const child = spawn(process.env.LAB_PROVIDER, ["--config", file], { env: { RUST_LOG: "info" } });
  const log = [];
  const find = (stream, pattern) =>
    new Promise((resolve, reject) => {
      child.on("error", reject).on("close", () => reject(new Error(`lab-provider ended:\n${log.join("\n")}`)));
      createInterface(stream).on("line", (line) => {
        log.push(line);
        if (pattern.test(line)) resolve(line.match(pattern)[1]);
      });
    });
  const [address, admin] = await Promise.all([find(child.stdout, /(.+)/), find(child.stderr, /admin listener is at (\S+)/)]);

  /** Gives the HTTP status of a call made as JSON. */
  const call = async (method, request) => {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`http://${address}/lab.v1.${method}`, { method: "POST", headers, body: JSON.stringify(request) });
    await response.arrayBuffer();
    return response.status;
  };
  const stop = () => {
    child.kill("SIGKILL");
    rmSync(folder, { recursive: true, force: true });
  };
  const read = async (path) => (await fetch(`${admin}/api/${path}`)).json();
  return { admin, log, call, read, save, stop };
}

export function startBrowser() {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return chromium.launch({ executablePath: process.env.CHROMIUM, args });
}
