// The official conformance suite against `host serve`. Each scenario of a revision is run, or excused with a reason.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { World } from "./world.mjs";

const SUITE = fileURLToPath(import.meta.resolve("@modelcontextprotocol/conformance/dist/index.js"));

// Each pattern is matched against `SCENARIO REVISION`.
const EXCUSED = [
  [/^(resources|prompts|completion|sep-2164)-/, "Remit offers only tools"],
  [/^logging-|-with-logging /, "Remit offers no logging"],
  [/^tools-call-(image|audio|embedded-resource|mixed-content) /, "a tool's output is JSON"],
  [/sampling|elicitation|^input-required-/, "Remit asks a client for nothing, since its answer is no person's"],
  [/^server-sse-polling /, "Remit stores no sessions, so it has no stream to resume"],
  [/^http-custom-header-/, "no bundled tool mirrors an argument in a header"],
  [/^json-schema-2020-12 /, "it needs a tool whose schema has a $ref, and Remit's schemas have none"],
];
// Within scenarios that do apply, these checks need prompts, resources, or a tool that samples.
const EXCUSED_CHECKS = [
  "sep-2549-prompts-list-caching-hints",
  "sep-2549-resources-list-caching-hints",
  "sep-2549-resources-templates-list-caching-hints",
  "sep-2575-server-rejects-undeclared-capability",
  "sep-2575-missing-capability-http-400",
];

// The suite calls these names with no arguments. The last one reports progress while it is held.
const CONTRACT = `
task = "conformance"
on_violation = "deny"
approval_timeout = "5s"

[tools]
test_simple_text = { source = "returns.wasm" }
test_error_handling = { source = "traps.wasm" }
test_tool_with_progress = { source = "returns.wasm", approval = "always" }
`;

/** A WASI command whose `_start` is one instruction. */
function command(instruction) {
  const counted = (bytes) => [bytes.length, ...bytes];
  const name = (text) => counted(Buffer.from(text));
  const section = (id, ...entries) => [id, ...counted([entries.length, ...entries.flat()])];
  return Buffer.from([
    ...Buffer.from("\0asm\x01\0\0\0"),
    ...section(1, [0x60, 0, 0]), // Types
    ...section(3, [0]), // Functions
    ...section(5, [0, 1]), // Memories
    ...section(7, [...name("_start"), 0, 0], [...name("memory"), 2, 0]), // Exports
    ...section(10, counted([0, instruction, 0x0b])), // Code
  ]);
}
const [UNREACHABLE, NOP] = [0, 1];

/** The suite cannot send a token, so this adds it. Host, Origin and all else pass unchanged. */
async function authenticatingProxy(world) {
  const { url, headers } = await world.serve();
  const proxy = createServer((incoming, outgoing) => {
    const sent = [...incoming.rawHeaders, ...Object.entries(headers).flat()];
    const forwarded = request(url, { method: incoming.method, headers: sent }, (response) => {
      pipeline(response, outgoing.writeHead(response.statusCode, response.rawHeaders), () => {});
    });
    pipeline(incoming, forwarded, (error) => error && outgoing.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  world.cleanups.push(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

const conformance = (...words) => promisify(execFile)(process.execPath, [SUITE, ...words]);
const scenarios = [...(await conformance("list", "--server")).stdout.matchAll(/- (\S+) \[(.*)\]/g)];

for (const revision of ["2025-11-25", "2026-07-28"]) {
  test(`conformance to ${revision}`, async (t) => {
    const world = new World(t, CONTRACT);
    writeFileSync(world.path("returns.wasm"), command(NOP));
    writeFileSync(world.path("traps.wasm"), command(UNREACHABLE));
    const url = await authenticatingProxy(world);

    for (const [, scenario] of scenarios.filter(([, , revisions]) => revisions.includes(revision))) {
      const skip = EXCUSED.find(([pattern]) => pattern.test(`${scenario} ${revision}`))?.[1];
      await t.test(scenario, { skip }, async (t) => {
        const folder = world.path(scenario);
        const words = ["server", "--url", url, "--scenario", scenario, "--spec-version", revision, "-o", folder];
        // Its exit code only sums up the checks.
        await conformance(...words).catch((error) => assert.equal(error.code, 1));
        const checks = JSON.parse(world.read(`${scenario}/${readdirSync(folder)[0]}/checks.json`));
        const faults = checks.filter(
          ({ id, status }) => /FAILURE|WARNING/.test(status) && !EXCUSED_CHECKS.includes(id),
        );
        assert.deepEqual(faults, []);
        const passed = checks.filter(({ status }) => status === "SUCCESS").length;
        assert.ok(passed > 0);
        t.diagnostic(`${passed} checks passed`);
      });
    }
    // The suite would take any refusal for the answer of these two.
    const ran = new Set(world.events("result").map(({ tool, status }) => `${tool} ${status}`));
    assert.deepEqual(ran, new Set(["test_simple_text ok", "test_error_handling failed"]));
  });
}
