"""Other people's systems: a pricing service, an A2A agent and a CRM.

It prints its address and goes on in the background, for five minutes at most.
"""

import json
import os
import signal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def quote(order):
    if order["sku"] == "unobtainium":
        return 422, {"code": "sold_out", "message": "there is no unobtainium"}
    return 200, {"cents": 250 * order["count"]}


def a2a(call):
    message = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Rivals ask 300."}]}
    return 200, {"jsonrpc": "2.0", "id": call["id"], "result": {"message": message}}


def crm(event):
    with Path("crm.log").open("a") as log:
        print(event["type"], event["subject"], file=log)
    return 200, {}


class Neighbours(BaseHTTPRequestHandler):
    def do_GET(self):
        interface = {"url": f"{URL}/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        self.answer(200, {"name": "scout", "supportedInterfaces": [interface]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(*{"/quote": quote, "/a2a": a2a, "/crm": crm}[self.path](body))

    def answer(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Neighbours)
URL = f"http://127.0.0.1:{server.server_port}"
if child := os.fork():
    Path("neighbours.pid").write_text(str(child))
    print(URL)
else:
    log = os.open("neighbours.log", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    signal.alarm(300)
    server.serve_forever()
