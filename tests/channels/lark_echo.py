"""The official Feishu client as an echo bot. Arguments: the gateway's address, the app's id and its secret."""

import json
import sys

import lark_oapi as lark
from lark_oapi.api.im.v1 import ReplyMessageRequest, ReplyMessageRequestBody

domain, app_id, app_secret = sys.argv[1:]
assert domain.startswith("http://127.0.0.1:")
api = lark.Client.builder().app_id(app_id).app_secret(app_secret).domain(domain).build()


def echo(data):
    message = data.event.message
    text = f"{data.event.sender.sender_id.open_id} said {json.loads(message.content)['text']}"
    body = ReplyMessageRequestBody.builder().msg_type("text").content(json.dumps({"text": text})).uuid("u").build()
    request = ReplyMessageRequest.builder().message_id(message.message_id).request_body(body).build()
    response = api.im.v1.message.reply(request)
    assert response.success() and response.data.message_id


handler = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(echo).build()
print("ready", flush=True)
lark.ws.Client(app_id, app_secret, event_handler=handler, domain=domain, auto_reconnect=False).start()
