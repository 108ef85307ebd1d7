"""An app that calls Anthropic with a tool, and knows nothing of errand."""

import json
import sys

from anthropic import Anthropic
from anthropic.types import ToolParam

SET_LAMP: ToolParam = {
    "name": "set_lamp",
    "description": "Set the brightness of a room's lamp.",
    "input_schema": {
        "type": "object",
        "properties": {
            "room": {"type": "string", "enum": ["kitchen", "bedroom", "hall"]},
            "percent": {"type": "integer", "minimum": 0, "maximum": 100},
        },
        "required": ["room", "percent"],
    },
}

reply = Anthropic().messages.create(
    model="claude-haiku-5-5",
    max_tokens=1024,
    messages=[{"role": "user", "content": sys.argv[1]}],
    tools=[SET_LAMP],
)
for block in reply.content:
    if block.type == "tool_use":
        print(block.name, json.dumps(block.input, separators=(",", ":")))
print("".join(block.text for block in reply.content if block.type == "text"), reply.to_dict().get("errand"))
