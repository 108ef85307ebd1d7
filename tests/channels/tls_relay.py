"""Puts TLS in front of loopback ports, and prints the new ports. It writes `signer.pem`, and ends with its stdin."""

import asyncio
import json
import ssl
import sys

import trustme


async def copy(reader, writer):
    while chunk := await reader.read(65536):
        writer.write(chunk)
    writer.close()


async def front(port, context):
    async def relay(reader, writer):
        inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer), return_exceptions=True)

    server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    return server.sockets[0].getsockname()[1]


async def main():
    signer, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    signer.issue_cert("127.0.0.1").configure_cert(context)
    signer.cert_pem.write_to_path("signer.pem")
    print(json.dumps([await front(int(port), context) for port in sys.argv[1:]]), flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
