// The official TypeScript client, over both transports and both generations of the protocol.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { BINARY, PATIENCE, until, World } from "./world.mjs";

const CONTRACT = readFileSync(new URL("contract.toml", import.meta.url), "utf8");
const ENDLESS = { filter: "last(repeat(1))", input: 0 };
const FILE = { path: "docs/a.txt" };

const TRANSPORTS = {
  stdio: ({ cwd, env }) => new StdioClientTransport({ command: BINARY, args: ["mcp"], cwd, env }),
  async http(world) {
    const { url, headers } = await world.serve();
    return new StreamableHTTPClientTransport(url, { requestInit: { headers } });
  },
};
const REVISIONS = {
  "2026-07-28": { versionNegotiation: { mode: { pin: "2026-07-28" } } },
  "2025-06-18": { supportedProtocolVersions: ["2025-06-18"] },
};

function refusal(result) {
  assert.equal(result.isError, true);
  return JSON.parse(result.content[0].text);
}

function suite(transport, revision) {
  async function connect(t, setting = "") {
    const world = new World(t, `${setting}\n${CONTRACT}`);
    const client = new Client({ name: "remit-tests", version: "1" }, REVISIONS[revision]);
    await client.connect(await TRANSPORTS[transport](world), { timeout: PATIENCE });
    world.cleanups.push(() => client.close());
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    // From here on the client checks each result against its tool's output schema.
    const { tools } = await client.listTools();
    const call = (name, args, options) => client.callTool({ name, arguments: args }, { timeout: PATIENCE, ...options });
    return { world, tools, call };
  }

  test("it lists exactly the sandboxed tools", async (t) => {
    const { tools } = await connect(t);
    const named = [...CONTRACT.matchAll(/^\[tools\.(\w+)\]/gm)].map(([, name]) => name);
    assert.deepEqual(tools.map(({ name }) => name).sort(), named.filter((name) => name !== "send_email").sort());
    assert.ok(tools.every((tool) => tool.inputSchema.type === "object" && tool.outputSchema.type === "object"));
  });

  test("structuredContent is the output, and meets its schema", async (t) => {
    const { world, call } = await connect(t);
    for (const [tool, args] of [
      ["read_file", FILE],
      ["list_dir", { path: "docs" }],
      ["find_files", { path: "docs", glob: "*.txt" }],
      ["grep", { path: "docs", pattern: "alp" }],
      ["jq", { filter: ".[]", input: [1, null, { é: "\n" }] }],
      ["write_file", { path: "out/a", content: "one" }],
    ]) {
      const { structuredContent } = await call(tool, args);
      assert.deepEqual(
        structuredContent,
        JSON.parse(world.host("invoke", tool, "--args", JSON.stringify(args))).output,
      );
    }
    await call("edit_file", { path: "out/a", old: "one", new: "two" });
    await call("move_file", { from: "out/a", to: "out/b" });
    assert.equal(world.read("out/b"), "two");
  });

  test("a limit, a hold, a denial and a halt are tool errors", async (t) => {
    const { world, call } = await connect(t, 'approval_timeout = "100ms"');
    assert.equal(refusal(await call("jq", ENDLESS)).error.code, "fuel");
    assert.equal(refusal(await call("delete_file", FILE)).status, "held");
    assert.equal(refusal(await call("read_file", { path: "private.txt" })).status, "denied");
    assert.equal(refusal(await call("write_file", { path: "out/a", content: "" })).status, "halted");
    assert.deepEqual([world.read("docs/a.txt"), readdirSync(world.path("out"))], ["alpha\n", []]);
  });

  test("a held call reports progress, and runs once approved", async (t) => {
    const { world, call } = await connect(t);
    const reports = [];
    const held = call("delete_file", FILE, { onprogress: (report) => reports.push(report) });
    const approval = await world.waiting();
    await until(() => reports.filter(({ message }) => message.includes(approval)).length >= 2);
    assert.ok(reports[0].progress < reports[1].progress);
    assert.ok(existsSync(world.path(FILE.path)));
    world.person("approve", approval);
    assert.deepEqual((await held).structuredContent, {});
    assert.ok(!existsSync(world.path(FILE.path)));
  });

  test("short calls pass endless ones, which can be cancelled", async (t) => {
    const { world, call } = await connect(t);
    const cancel = new AbortController();
    const endless = Array.from({ length: 8 }, () =>
      assert.rejects(call("endless", ENDLESS, { signal: cancel.signal })),
    );
    await until(() => world.events("call").length === endless.length);
    const numbers = [...Array(20).keys()];
    const short = await Promise.all(numbers.map((input) => call("jq", { filter: ".", input })));
    assert.deepEqual(
      short.flatMap(({ structuredContent }) => structuredContent.results),
      numbers,
    );
    const ended = () => world.events("result").filter(({ tool }) => tool === "endless");
    assert.deepEqual(ended(), []);
    cancel.abort();
    await Promise.all(endless);
    await until(() => ended().length === endless.length);
    assert.ok(ended().every(({ error }) => error.code === "cancelled"));
  });

  test("a plan runs only its approved steps", async (t) => {
    const { world, call } = await connect(t, 'plan = "required"');
    const steps = ["a", "b", "c"].map((name) => ({ tool: "write_file", args: { path: `out/${name}`, content: name } }));
    assert.equal(refusal(await call("write_file", steps[0].args)).error.code, "plan_required");
    const proposal = call("remit_propose_plan", { steps });
    const plan = await world.waiting();
    world.person("approve", plan, "--steps", "1,3");
    assert.deepEqual((await proposal).structuredContent, { plan, steps: [1, 3] });
    assert.ok(!(await call("remit_run_plan", { plan })).isError);
    assert.deepEqual(readdirSync(world.path("out")), ["a", "c"]);
  });
}

for (const transport of Object.keys(TRANSPORTS)) {
  for (const revision of Object.keys(REVISIONS)) {
    describe(`${transport}, ${revision}`, () => suite(transport, revision));
  }
}
