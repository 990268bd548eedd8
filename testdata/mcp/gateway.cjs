// The official client reaches the reference server through the gateway, and must
// get what it gets directly.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { test } = require("node:test");
const { gunzipSync } = require("node:zlib");
const { SSEClientTransport } = require("@modelcontextprotocol/sdk/client/sse.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const types = require("@modelcontextprotocol/sdk/types.js");
const { attach, connect, say, serve, until } = require("./desk.cjs");

const everything = require.resolve("@modelcontextprotocol/server-everything/dist/index.js");
const prefix = "trellis://mcp/ref/";

async function listen(t, transport, port = 0) {
  const child = spawn("node", ["--require", __dirname + "/loopback.cjs", everything, transport], {
    env: { ...process.env, PORT: port }, stdio: ["ignore", "pipe", "ignore"],
  });
  t.after(() => child.kill("SIGKILL"));
  for (let said = ""; !port || !said.includes(port); ) {
    said += await once(child.stdout, "data", { signal: t.signal });
    port ||= said.match(/^\d+$/m)?.[0];
  }
  child.stdout.resume();
  return { child, port, url: `http://127.0.0.1:${port}/${transport === "sse" ? "sse" : "mcp"}` };
}

// Each of these returns the server's definition, and a direct way to it.
const transports = {
  stdio() {
    const server = { command: "node", args: [everything] };
    return [server, new StdioClientTransport({ ...server, stderr: "ignore" })];
  },
  async "streamable HTTP"(t) {
    const { url } = await listen(t, "streamableHttp");
    return [{ url }, new StreamableHTTPClientTransport(new URL(url))];
  },
  async SSE(t) {
    const { url } = await listen(t, "sse");
    return [{ type: "sse", url }, new SSEClientTransport(new URL(url))];
  },
};

// unmount gives names and URIs as the server has them. It drops the time of day,
// and a default that the Go SDK does not spell out.
const unmount = (value) =>
  JSON.parse(JSON.stringify(value).replaceAll(prefix, "").replace(/ref__|\d+:\d\d:\d\d.[AP]M|,"required":false/g, ""));
// "execution" belongs to the protocol's tasks, which the gateway does not offer.
const byName = (items) => Object.fromEntries(unmount(items).map(({ execution, ...item }) => [item.name, item]));
const notified = (client, schema) => new Promise((resolve) => client.setNotificationHandler(schema, resolve));

for (const [name, start] of Object.entries(transports)) {
  test(`the reference server over ${name}`, async (t) => {
    const [ref, transport] = await start(t);
    attach({ ref });
    const [direct, gateway] = await Promise.all([connect(t, transport), serve(t)]);

    await t.test("lists", async () => {
      const lists = { tools: "listTools", prompts: "listPrompts", resources: "listResources", resourceTemplates: "listResourceTemplates" };
      for (const [key, list] of Object.entries(lists)) {
        const mounted = (await gateway[list]())[key].filter((item) => item.name.startsWith("ref__"));
        assert.ok(mounted.length > 1, key);
        assert.deepEqual(byName(mounted), byName((await direct[list]())[key]));
      }
    });

    await t.test("each kind of result", async () => {
      for (const [name, args] of [
        ["echo", { message: 'é 日本語 <a> "b"\n\u2028😀' }],
        ["get-sum", { a: 0.1, b: 2 ** 53 }],
        ["get-sum", { a: "no number" }],
        ["get-tiny-image", {}],
        ["get-structured-content", { location: "Chicago" }],
        ["get-annotated-message", { messageType: "error", includeImage: true }],
        ["get-resource-links", { count: 2 }],
        ["get-resource-reference", { resourceType: "Text", resourceId: 3 }],
      ]) {
        const mounted = await gateway.callTool({ name: "ref__" + name, arguments: args });
        assert.deepEqual(unmount(mounted), unmount(await direct.callTool({ name, arguments: args })));
      }
    });

    await t.test("prompts, completion and templates", async () => {
      const args = { city: "Oslo" };
      assert.deepEqual(
        await gateway.getPrompt({ name: "ref__args-prompt", arguments: args }),
        await direct.getPrompt({ name: "args-prompt", arguments: args }),
      );
      const { completion } = await gateway.complete({
        ref: { type: "ref/prompt", name: "ref__completable-prompt" }, argument: { name: "department", value: "E" },
      });
      assert.deepEqual(completion.values, ["Engineering"]);
      const { contents } = await gateway.readResource({ uri: prefix + "demo://resource/dynamic/text/7" });
      assert.match(contents[0].text, /^Resource 7/);
    });

    await t.test("a new resource is announced, and its link can be followed", async () => {
      const changed = notified(gateway, types.ResourceListChangedNotificationSchema);
      const result = await gateway.callTool({ name: "ref__gzip-file-as-resource", arguments: { name: "a.gz", data: "data:,hello" } });
      const { uri } = result.content[0];
      assert.equal(gunzipSync(Buffer.from((await gateway.readResource({ uri })).contents[0].blob, "base64")).toString(), "hello");
      await changed;
      await until(t, async () => (await gateway.listResources()).resources.some((r) => r.uri === uri));
    });

    await t.test("subscriptions", async () => {
      const uri = prefix + "demo://resource/dynamic/text/1";
      const updated = notified(gateway, types.ResourceUpdatedNotificationSchema);
      await gateway.subscribeResource({ uri });
      await say(gateway, "ref__toggle-subscriber-updates");
      assert.equal((await updated).params.uri, uri);
      await say(gateway, "ref__toggle-subscriber-updates");
    });

    await t.test("nothing so far broke the protocol", () => assert.deepEqual(gateway.faults, []));

    await t.test("progress and cancellation", async () => {
      const steps = [];
      const cancel = new AbortController();
      const onprogress = ({ progress, total }) => steps.push(`${progress}/${total}`) === 2 && cancel.abort("enough");
      await assert.rejects(
        say(gateway, "ref__trigger-long-running-operation", { duration: 200, steps: 1000 }, { signal: cancel.signal, onprogress }),
        /enough/,
      );
      assert.deepEqual(steps, ["1/1000", "2/1000"]);
      assert.equal(await say(gateway, "ref__echo", { message: "next" }), "Echo: next");
    });
  });
}

// duringCall does something once a long call is under way, and returns the call's outcome.
const duringCall = (client, act) =>
  say(client, "ref__trigger-long-running-operation", { duration: 200, steps: 200 }, { onprogress: act });

test("a child gets what it declares, is started again, and ends with the session", async (t) => {
  const script = `echo $$ >../pid; echo "using $KEY" >&2; exec node ${everything}`;
  attach({ ref: { command: "sh", args: ["-c", script], env: { KEY: "${REF_KEY}" } } }, { servers: { ref: { deny: ["toggle-*"] } } });
  const gateway = await serve(t, { REF_KEY: "hunter2", UNRELATED: "1" });
  const pid = () => Number(fs.readFileSync("../pid"));
  const env = JSON.parse(await say(gateway, "ref__get-env"));
  assert.deepEqual([env.KEY, env.REF_KEY, env.UNRELATED], ["hunter2", undefined, undefined]);
  assert.match(await say(gateway, "ref__toggle-simulated-logging"), /mcp-tool-denied/);

  assert.match(await duringCall(gateway, () => process.kill(pid(), "SIGKILL")), /^error: MCP server "ref" ended.*using \$\{REF_KEY\}.*fix: /s);
  assert.equal(await say(gateway, "ref__echo", { message: "again" }), "Echo: again");
  process.kill(pid(), 0);
  await gateway.close();
  assert.throws(() => process.kill(pid(), 0), /ESRCH/);
});

test("an HTTP server dies in mid-call, and comes back", async (t) => {
  const { child, port, url } = await listen(t, "streamableHttp");
  attach({ ref: { url } });
  const gateway = await serve(t);
  assert.match(await duringCall(gateway, () => child.kill("SIGKILL")), /^error: MCP server "ref" .*fix: /s);
  assert.match(await say(gateway, "ref__echo", { message: "down" }), /mcp-unreachable/);
  assert.match(await say(gateway, "status"), /"state":"failed".*mcp-unreachable/);
  await listen(t, "streamableHttp", port);
  assert.equal(await say(gateway, "ref__echo", { message: "up" }), "Echo: up");
  assert.match(await say(gateway, "status"), /"state":"ready"/);
});

test("search, and the runtime's own features", async (t) => {
  attach({ ref: transports.stdio()[0] }, { tools: "search" });
  const gateway = await serve(t);
  const { tools } = await gateway.listTools();
  assert.equal(tools.length, 11);
  const [found] = JSON.parse(await say(gateway, "tools_find", { query: "sum of two numbers" })).tools;
  assert.deepEqual([found.name, found.inputSchema.required], ["ref__get-sum", ["a", "b"]]);
  assert.match(await say(gateway, "tools_call", { name: found.name, arguments: { a: 2, b: 3 } }), /is 5/);

  assert.equal(JSON.parse(await say(gateway, "status")).upstreams[0].state, "ready");
  assert.equal(JSON.parse(await say(gateway, "skills_search", { query: "forms" })).results[0].name, "pdf");
  assert.match((await gateway.readResource({ uri: "skill://pdf/SKILL.md" })).contents[0].text, /Fill in/);
  assert.equal((await gateway.getPrompt({ name: "ship", arguments: { arguments: "v2" } })).messages[0].content.text, "Ship v2.");
  assert.deepEqual(await gateway.ping(), {});
  assert.deepEqual(gateway.faults, []);
});
