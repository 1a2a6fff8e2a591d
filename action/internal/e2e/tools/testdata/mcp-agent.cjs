// Offers the tools of the MCP server at a URL, or of a command.

const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { converse } = require("./loop.cjs");

async function main() {
  const [command, ...args] = process.argv.slice(2);
  const client = new Client({ name: "agent", version: "1" });
  await client.connect(
    command.startsWith("http") ? new StreamableHTTPClientTransport(new URL(command)) : new StdioClientTransport({ command, args }),
  );
  const { tools } = await client.listTools();
  await converse(
    tools.map((tool) => `depot_${tool.name}`),
    async (name, input) => {
      const { content } = await client.callTool({ name: name.replace("depot_", ""), arguments: input });
      return /** @type {{ text: string }[]} */ (content)[0].text;
    },
  );
  await client.close();
}

main();
