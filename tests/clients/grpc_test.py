"""grpcio with Envoy's own messages, and a real Envoy with the configuration of the guide."""

import http.client
import http.server
import itertools
import socket
import subprocess
import threading
import time
import unittest
from typing import Any

import grpc
from envoy.service.ratelimit.v3 import rls_pb2, rls_pb2_grpc
from fixture import CLIENTS, PATIENCE, SECRET, Quotad, examples, port_of
from grpc_health.v1 import health_pb2, health_pb2_grpc

Response = rls_pb2.RateLimitResponse
TOKEN = [("authorization", f"Bearer {SECRET}")]
WITH_AND_WITHOUT = list(itertools.product((False, True), repeat=2))


def request_by(user: str) -> Any:
    entries = [{"key": "user", "value": user}, {"key": "path", "value": "/"}]
    return rls_pb2.RateLimitRequest(domain="d", descriptors=[{"entries": entries}, {}])


class Grpcio(unittest.TestCase):
    def connect(self, server: Quotad) -> Any:
        target, options = server.grpc.split("//")[1], [("grpc.enable_http_proxy", 0)]
        if not server.tls:
            return self.enterContext(grpc.insecure_channel(target, options))
        trust = grpc.ssl_channel_credentials(server.certificate.read_bytes())
        return self.enterContext(grpc.secure_channel(target, trust, options))

    def test_with_and_without_tokens_and_tls(self) -> None:
        for tokens, tls in WITH_AND_WITHOUT:
            with self.subTest(tokens=tokens, tls=tls):
                self.take_tour(Quotad(self, tokens, tls))

    def take_tour(self, server: Quotad) -> None:
        channel = self.connect(server)
        ask = rls_pb2_grpc.RateLimitServiceStub(channel).ShouldRateLimit
        options = {"metadata": TOKEN if server.tokens else [], "timeout": PATIENCE}
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        self.assertEqual(health.status, health_pb2.HealthCheckResponse.SERVING)
        if server.tokens:
            self.assertEqual(ask.future(request_by("a")).code(), grpc.StatusCode.UNAUTHENTICATED)

        first, _, refusal = (ask(request_by("a"), **options) for _ in range(3))
        self.assertEqual([status.limit_remaining for status in first.statuses], [1, 1])
        self.assertEqual(first.overall_code, Response.OK)
        self.assertEqual(refusal.overall_code, Response.OVER_LIMIT)
        status, (header,) = refusal.statuses[0], refusal.response_headers_to_add
        self.assertEqual(status.current_limit.requests_per_unit, 2)
        self.assertEqual(status.current_limit.unit, Response.RateLimit.MINUTE)
        self.assertEqual((header.key, header.value), ("retry-after", "30"))
        for name in ("*", "x" * 300, "x" * 200_000):
            self.assertEqual(ask(request_by(name), **options).overall_code, Response.OVER_LIMIT)

        server.set("users/many", "1000/min")
        calls = [ask.future(request_by("many"), **options) for _ in range(1500)]
        self.assertEqual(sum(call.result().overall_code == Response.OK for call in calls), 1000)


class Shop(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


# It stands for a site's authentication, and believes X-Account.
AUTHENTICATION = """\
          - name: authentication
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
              default_source_code:
                inline_string: |
                  function envoy_on_request(request)
                    local account = request:headers():get("x-account")
                    if account then request:headers():add("x-user", account) end
                  end
"""


class Envoy(unittest.TestCase):
    def start(self, server: Quotad) -> None:
        shop = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Shop))
        threading.Thread(target=shop.serve_forever, args=(0.05,)).start()
        self.addCleanup(shop.shutdown)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

        config, for_tls = examples("envoy.md", "yaml")
        ports = {8000: self.port, 8080: shop.server_port, 8422: port_of(server.grpc)}
        for shown, real in ports.items():
            config = config.replace(f"port_value: {shown}}}", f"port_value: {real}}}")
        config = config.replace("http_filters:\n", "http_filters:\n" + AUTHENTICATION)
        config = config.replace("SECRET", SECRET) + (for_tls if server.tls else "")
        (server.folder / "envoy.yaml").write_text(config)
        flags = ["-c", "envoy.yaml", "--concurrency", "1", "--disable-hot-restart", "-l", "error"]
        envoy = subprocess.Popen([CLIENTS / "python/bin/envoy", *flags], cwd=server.folder)
        self.addCleanup(envoy.wait)
        self.addCleanup(envoy.terminate)
        deadline = time.monotonic() + PATIENCE
        while True:
            self.assertTrue(envoy.poll() is None and time.monotonic() < deadline)
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)

    def get(self, headers: dict[str, str]) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        self.addCleanup(connection.close)
        connection.request("GET", "/", headers=headers)
        return connection.getresponse()

    def test_envoy_with_and_without_tokens_and_tls(self) -> None:
        for tokens, tls in WITH_AND_WITHOUT:
            with self.subTest(tokens=tokens, tls=tls):
                self.start(Quotad(self, tokens, tls))
                first, second, refusal = (self.get({"X-Account": "a\\b"}) for _ in range(3))
                self.assertEqual([first.status, second.status, refusal.status], [204, 204, 429])
                self.assertEqual(first.headers["X-RateLimit-Remaining"], "1")
                self.assertTrue(first.headers["X-RateLimit-Limit"].startswith("2, 2;w=60"))
                self.assertEqual(second.headers["X-RateLimit-Reset"], "60")
                self.assertEqual(refusal.headers["Retry-After"], "30")

    def test_envoy_lets_no_client_slip_by_and_passes_all_when_quotad_is_down(self) -> None:
        server = Quotad(self, tokens=True)
        self.start(server)
        for name in ("*", "x" * 50_000, "\xff", "a\tb"):
            self.assertEqual(self.get({"X-Account": name}).status, 429, name[:9])
        forged = [{"X-Forwarded-For": f"192.0.2.{n}", "X-User": f"user{n}"} for n in range(3)]
        self.assertEqual([self.get(headers).status for headers in forged], [204, 204, 429])

        server.set("users/queued", {"amount": 1, "per": "sec", "queue_ms": 1000})
        began = time.monotonic()
        queued = {"X-Account": "queued", "X-User": "other"}
        self.assertEqual([self.get(queued).status for _ in range(3)], [204, 204, 429])
        self.assertGreaterEqual(time.monotonic() - began, 1)

        server.set("tables/shop:api", "0/sec")
        self.assertEqual(self.get({"X-Account": "new"}).status, 429)
        server.stop()
        self.assertEqual(self.get({"X-Account": "new"}).status, 204)
