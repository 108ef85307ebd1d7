"""An app that calls OpenAI's Responses API with a tool, and knows nothing of errand."""

import sys

from openai import OpenAI
from openai.types.responses import FunctionToolParam

SET_LAMP: FunctionToolParam = {
    "type": "function",
    "name": "set_lamp",
    "description": "Set the brightness of a room's lamp.",
    "strict": False,
    "parameters": {
        "type": "object",
        "properties": {
            "room": {"type": "string", "enum": ["kitchen", "bedroom", "hall"]},
            "percent": {"type": "integer", "minimum": 0, "maximum": 100},
        },
        "required": ["room", "percent"],
    },
}

reply = OpenAI().responses.create(model="gpt-5.4-mini", input=sys.argv[1], tools=[SET_LAMP])
for item in reply.output:
    if item.type == "function_call":
        print(item.name, item.arguments)
print(reply.output_text, reply.to_dict().get("errand"))
