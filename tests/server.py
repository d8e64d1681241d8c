"""A chat-completions server on loopback, whose replies a test scripts."""

import itertools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-secret"


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.script("the Rhine")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, answer, samples=None, baseline=("Elbe", "Main", "Oder", "Danube", "Rhine")):
        """A reply is a text, an HTTP status, a delay in seconds, or the fields of a choice."""
        samples, baseline = itertools.cycle(samples or [answer]), itertools.cycle(baseline)

        def reply(body):
            if not body.get("temperature"):
                return answer
            return next(baseline if "from memory" in body["messages"][0]["content"] else samples)

        self.reply = reply

    @property
    def samples(self):
        return [body for body in self.requests if body.get("temperature")]

    def handle_error(self, request, client_address):
        pass  # a client that gave up


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self.send(401, json.dumps({"error": {"message": f"Bad key {self.headers['Authorization']}"}}))
        self.server.requests.append(body)
        reply = self.server.reply(body)
        if isinstance(reply, int):
            return self.send(reply, json.dumps({"error": {"message": "scripted fault"}}))
        if isinstance(reply, float):
            time.sleep(reply)
            reply = "the Rhine"
        choice = {
            "index": 0,
            "finish_reason": "stop",
            **({"message": {"content": reply}} if isinstance(reply, str) else reply),
        }
        message = {"role": "assistant", **choice.pop("message")}
        head = {"id": "1", "model": body["model"], "created": 0}
        if body.get("stream"):
            chunk = {**head, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}
            return self.send(200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", "text/event-stream")
        usage = {"prompt_tokens": 100, "completion_tokens": 3, "total_tokens": 103}
        self.send(200, json.dumps({**head, "choices": [{**choice, "message": message}], "usage": usage}))

    def send(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("x-should-retry", "false")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass
