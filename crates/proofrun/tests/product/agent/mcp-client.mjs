// Makes a list of calls to `proofrun mcp` with the protocol's own client, and prints what came of them.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, calls] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const [name, given] of JSON.parse(calls)) results.push(await client.callTool({ name, arguments: given }));
console.log(JSON.stringify({ instructions: client.getInstructions(), tools, results }));
await client.close();
