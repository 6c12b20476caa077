// A project and a state folder for one test, and the binary run in them.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** Bounds a wait that has gone wrong. It is long because the first call compiles the tools. */
export const PATIENCE = 120_000;
export const BINARY = resolve(process.env.REMIT_BIN ?? assert.fail("set REMIT_BIN to the host binary"));
const CACHE = fileURLToPath(new URL("../node_modules/.cache/remit", import.meta.url));

export async function until(probe) {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(50)) {
    const found = probe();
    if (found) return found;
  }
  assert.fail("it never happened");
}

export class World {
  /** Run last first, so that nothing outlives what it uses. */
  cleanups = [];

  constructor(t, contract) {
    const root = mkdtempSync(join(tmpdir(), "remit-"));
    this.cleanups.push(() => rmSync(root, { recursive: true }));
    t.after(async () => {
      for (const cleanup of this.cleanups.reverse()) await cleanup();
    });
    this.cwd = join(root, "project");
    this.env = { PATH: process.env.PATH, HOME: root, REMIT_HOME: join(root, "state") };
    for (const folder of [this.path("docs"), this.path("out"), this.env.REMIT_HOME, CACHE]) {
      mkdirSync(folder, { recursive: true });
    }
    symlinkSync(CACHE, join(this.env.REMIT_HOME, "cache"));
    writeFileSync(this.path("contract.toml"), contract);
    writeFileSync(this.path("docs/a.txt"), "alpha\n");
    writeFileSync(this.path("private.txt"), "not for the agent\n");
  }

  path(name) {
    return join(this.cwd, name);
  }

  read(name) {
    return readFileSync(this.path(name), "utf8");
  }

  #run(program, words, input) {
    const ran = spawnSync(program, words, { cwd: this.cwd, env: this.env, input, encoding: "utf8", timeout: PATIENCE });
    assert.equal(ran.status, 0, ran.stdout + ran.stderr);
    return ran.stdout.trim();
  }

  host(...words) {
    return this.#run(BINARY, words);
  }

  /** Runs a command at a terminal, answers yes, and gives all that the terminal showed. */
  person(...words) {
    return this.#run("script", ["-qec", [BINARY, ...words].map((word) => `'${word}'`).join(" "), "/dev/null"], "y\n");
  }

  events(kind) {
    const events = this.host("log", "--json").split("\n").filter(Boolean).map(JSON.parse);
    return events.filter(({ event }) => event === kind);
  }

  /** The ID of the first approval, once there is one. */
  waiting() {
    return until(() => JSON.parse(this.host("status", "--json")).waiting[0]);
  }

  /** Starts the service, and gives its MCP endpoint and the header that an agent sends. */
  async serve() {
    const service = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0"], { cwd: this.cwd, env: this.env });
    const exited = once(service, "exit");
    this.cleanups.push(() => service.kill("SIGKILL") && exited);
    const said = [];
    for await (const line of createInterface(service.stderr)) {
      const listening = line.match(/listening on (\S+)/);
      if (listening) {
        return { url: new URL("/mcp", listening[1]), headers: { authorization: `Bearer ${this.host("token")}` } };
      }
      said.push(line);
    }
    assert.fail(said.join("\n"));
  }
}
