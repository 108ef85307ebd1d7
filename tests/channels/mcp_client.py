"""The official MCP client. Arguments: its mode, a JSON list of [tool, input], and the server's command line."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(mode, calls, program, *arguments):
    server = StdioServerParameters(command=program, args=list(arguments), env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        print(json.dumps({"version": client.protocol_version, "tools": tools}))
        for name, sentence in json.loads(calls):
            result = await client.call_tool(name, {"input": sentence})
            assert json.loads(result.content[0].text) == result.structured_content
            print(json.dumps({"decision": result.structured_content, "is_error": result.is_error}))


asyncio.run(main(*sys.argv[1:]))
