"""A chat-completions server on loopback, whose replies and quirks a test scripts."""

import itertools
import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "sk-test-secret"


class Fault(NamedTuple):
    status: int
    error: dict = {"message": "scripted fault"}
    headers: dict = {}


BROKEN_JSON, DROPPED = object(), object()


def is_sampling_test(body):
    return "slogan" in str(body.get("messages") or body.get("prompt") or body.get("input"))


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.sampling_tests = [], []
        self.most_choices, self.logprob = 1, None
        self.complaint = lambda body: None
        self.slogan = lambda body: f"Shop {uuid.uuid4()}"
        self.script("the Rhine")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, answer, samples=None, baseline=("Elbe", "Main", "Oder", "Danube", "Rhine")):
        """A reply is a text, the fields of a choice, a delay in seconds, an HTTP status not to retry, or a fault."""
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
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self.send(401, {"error": {"message": f"Bad key {self.headers['Authorization']}"}})
        if "messages" not in body:
            body["messages"] = body.get("input") or [{"role": "user", "content": "".join(body["prompt"])}]
        (server.sampling_tests if is_sampling_test(body) else server.requests).append(body)
        if complaint := server.complaint(body):
            return self.send(400, {"error": {"message": complaint}})
        write = server.slogan if is_sampling_test(body) else server.reply
        replies = [write(body) for _ in range(min(body.get("n", 1), server.most_choices))]
        match replies[0]:
            case int(status):
                self.send(status, {"error": {"message": "scripted fault"}}, {"x-should-retry": "false"})
            case Fault(status, error, headers):
                self.send(status, {"error": error}, headers)
            case float(seconds):
                time.sleep(seconds)
                self.answer(body, ["the Rhine"])
            case reply if reply is BROKEN_JSON:
                self.send(200, '{"choices": [{"mess')
            case reply if reply is not DROPPED:
                self.answer(body, replies)

    def answer(self, body, replies):
        choices = [self.choice(body, index, reply) for index, reply in enumerate(replies)]
        head = {"id": f"reply-{time.time_ns()}", "model": body["model"], "created": 0}
        usage = {"prompt_tokens": 100, "completion_tokens": 3 * len(choices), "total_tokens": 100 + 3 * len(choices)}
        message = choices[0]["message"]
        if self.path.endswith("/responses"):
            content = [{"type": "output_text", "text": message["content"], "annotations": []}]
            output = [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}]
            return self.send(200, {**head, "status": "completed", "output": output})
        if not body.get("stream"):
            return self.send(200, {**head, "choices": choices, "usage": usage})
        first, *rest = re.findall(r"\s*\S+", message.get("content") or "") or [""]
        deltas = [{**message, "content": first}, *({"content": word} for word in rest)]
        parts = [{"index": 0, "delta": delta} for delta in deltas] + [{**choices[0], "delta": {}}]
        chunks = [json.dumps({**head, "object": "chat.completion.chunk", "choices": [part]}) for part in parts]
        events = "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])
        self.send(200, events, {"Content-Type": "text/event-stream"})

    def choice(self, body, index, reply):
        fields = {"message": {"content": reply}} if isinstance(reply, str) else reply
        choice = {"index": index, "finish_reason": "stop", **fields}
        if body.get("logprobs") and self.server.logprob is not None:
            choice["logprobs"] = {"content": [{"token": "", "logprob": self.server.logprob, "top_logprobs": []}]}
        return {
            **choice,
            "message": {"role": "assistant", **choice["message"]},
            "text": choice["message"].get("content"),
        }

    def send(self, status, body, headers=()):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
