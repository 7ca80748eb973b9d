"""A model's server on loopback that misbehaves on request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Endpoint(ThreadingHTTPServer):
    """It speaks MLflow's protocol for 2a + b, after the replies in `script` are used up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.rows = [], [], []
        self.host = f"127.0.0.1:{self.server_port}"
        self.spec = {"url": f"http://{self.host}/invocations", "protocol": "mlflow"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A caller that has timed out is gone."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        frame = json.loads(self.rfile.read(int(self.headers["content-length"])))["dataframe_split"]
        self.server.requests.append(self.headers)
        if self.server.script:
            return self._reply(**self.server.script.pop(0))
        rows = [dict(zip(frame["columns"], row, strict=True)) for row in frame["data"]]
        self.server.rows.append(len(rows))
        return self._reply(body={"predictions": [2 * row["a"] + row["b"] for row in rows]})

    def _reply(self, status=200, body="", headers=(), seconds=0):
        threading.Event().wait(seconds)
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
