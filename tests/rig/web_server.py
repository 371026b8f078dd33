"""A real web server on loopback. The path says how it answers: /status/500, /hang, /trickle or anything.

While `outage` is set, it answers 503.
"""

import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        with suppress(OSError):
            if self.path.startswith("/hang"):
                self.server.closing.wait()
            elif self.path.startswith("/trickle"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
                while not self.server.closing.wait(0.05):
                    self.wfile.write(b"x")
            elif self.server.outage:
                self.send_error(503)
            else:
                self.server.served.append(self.path)
                self.send_response(int(self.path[8:11]) if self.path.startswith("/status/") else 200)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.served, self.outage, self.closing = [], [], False, threading.Event()
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
