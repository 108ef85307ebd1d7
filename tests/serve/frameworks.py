"""Each client's own tool loop with its default settings, whole and streamed. Prints what ran and what was said."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Literal

import agents
import anthropic
import pydantic_ai

ORDER = "Set the kitchen lamp to 40 percent"
ran: list[tuple[str, int]] = []


def set_lamp(room: Literal["kitchen", "bedroom", "hall"], percent: int) -> str:
    """Set the brightness of a room's lamp."""
    ran.append((room, percent))
    return f"the {room} lamp is at {percent}"


async def agents_sdk(streams: bool, chains: bool = False) -> str:
    agent = agents.Agent(name="house", instructions="You look after a house.", tools=[agents.function_tool(set_lamp)])
    if not streams:
        return str((await agents.Runner.run(agent, ORDER, auto_previous_response_id=chains)).final_output)
    result = agents.Runner.run_streamed(agent, ORDER, auto_previous_response_id=chains)
    async for _ in result.stream_events():
        pass
    return str(result.final_output)


async def pydantic(streams: bool, model: str) -> str:
    agent = pydantic_ai.Agent(model, instructions="You look after a house.", tools=[set_lamp])
    if not streams:
        return (await agent.run(ORDER)).output
    async with agent.run_stream(ORDER) as result:
        return await result.get_output()


async def anthropic_runner(streams: bool) -> str:
    messages = anthropic.Anthropic().beta.messages
    tools = [anthropic.beta_tool(set_lamp)]
    order: anthropic.types.beta.BetaMessageParam = {"role": "user", "content": ORDER}
    model = "claude-haiku-5-5"
    runner = messages.tool_runner(model=model, max_tokens=99, tools=tools, messages=[order], stream=streams)
    return "".join(block.text for block in runner.until_done().content if block.type == "text")


LOOPS: dict[str, Callable[[bool], Awaitable[str]]] = {
    "Agents SDK": agents_sdk,
    "Agents SDK, by previous_response_id": lambda streams: agents_sdk(streams, chains=True),
    "Pydantic AI, Responses": lambda streams: pydantic(streams, "openai:gpt-5.4-mini"),
    "Pydantic AI, Chat Completions": lambda streams: pydantic(streams, "openai-chat:gpt-5.4-mini"),
    "Pydantic AI, Messages": lambda streams: pydantic(streams, "anthropic:claude-haiku-5-5"),
    "anthropic": anthropic_runner,
}


async def main() -> None:
    agents.set_tracing_disabled(True)
    seen = {}
    for name, loop in LOOPS.items():
        for streams in (False, True):
            ran.clear()
            said = await loop(streams)
            seen[f"{name}, streamed" if streams else name] = [list(ran), said]
    print(json.dumps(seen))


asyncio.run(main())
