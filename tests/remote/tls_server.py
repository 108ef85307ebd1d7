"""Serve one reply over HTTPS on loopback until stdin closes. Print the address, and write two authorities' files."""

import http.server
import ssl
import sys
import threading

import trustme


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = b'{"choices": [{"message": {"content": "secure"}}]}'
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


signer = trustme.CA()
signer.cert_pem.write_to_path("signer.pem")
trustme.CA().cert_pem.write_to_path("stranger.pem")
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
signer.issue_cert("127.0.0.1").configure_cert(context)
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"https://127.0.0.1:{server.server_port}/v1", flush=True)
sys.stdin.read()
