"""Stock Redis clients, at their default settings."""

import json
import os
import shutil
import sys
import unittest
from typing import Any

import redis
from fixture import CLIENTS, SECRET, Quotad, examples, output, port_of

# The common tour is a check, a wrong command, a check in a pipeline and one in a transaction.
TOUR = [
    [1, 0, 1, 2, None, None, None],
    [1, 0, 0, 2, None, None, None],
    [0, 30000, 0, 2, "quota_exceeded", None, None],
]
PROGRAMS = {
    "go-redis": [str(CLIENTS / "go/client")],
    "node-redis": ["node", str(CLIENTS / "node/client.mjs")],
    "Jedis": ["java", "-cp", f"{CLIENTS}/java:{CLIENTS}/java/jars/*", "Client"],
}
GO_PROGRAM = """package main
import ("context"; "fmt"; "log"; "time"; "github.com/redis/go-redis/v9")
func main() {
%s}
"""


class Clients(unittest.TestCase):
    def assert_tour(self, replies: list[Any]) -> None:
        self.assertIn("unknown command", replies.pop(1))
        self.assertEqual(replies, TOUR)

    def test_go_redis_node_redis_and_jedis(self) -> None:
        for tokens in (False, True):
            server = Quotad(self, tokens)
            for name, program in PROGRAMS.items():
                with self.subTest(name, tokens=tokens):
                    self.assert_tour(json.loads(output(*program, server.redis_url())))

    def test_go_redis_and_node_redis_over_tls(self) -> None:
        server = Quotad(self, tokens=True, tls=True)
        trust = dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], str(server.certificate))
        for name in ("go-redis", "node-redis"):
            replies = output(*PROGRAMS[name], server.redis_url(), env=os.environ | trust)
            self.assert_tour(json.loads(replies))

    def connect(self, server: Quotad, **options: Any) -> Any:
        if server.tls:
            options["ssl_ca_certs"] = server.certificate
        return self.enterContext(
            redis.Redis.from_url(server.redis_url(), decode_responses=True, **options)
        )

    def test_redis_py(self) -> None:
        for server in (Quotad(self), Quotad(self, tokens=True), Quotad(self, True, tls=True)):
            for user, options in (("usual", {}), ("two", {"protocol": 2}), ("3", {"protocol": 3})):
                client = self.connect(server, **options)
                replies = [client.execute_command("QUOTA.CHECK", user, "reads", 1)]
                with self.assertRaises(redis.ResponseError) as caught:
                    client.get(user)
                replies.append(str(caught.exception))
                for pipeline in (client.pipeline(transaction=False), client.pipeline()):
                    replies += pipeline.execute_command("QUOTA.CHECK", user).execute()
                self.assert_tour(replies)

    def test_redis_py_knows_a_wrong_token(self) -> None:
        server = Quotad(self, tokens=True)
        for password in (None, "wrong"):
            with self.assertRaises(redis.AuthenticationError):
                redis.Redis.from_url(server.resp, password=password).ping()

    def test_redis_py_writes_a_long_pipeline_before_it_reads(self) -> None:
        filler = "x" * 200
        for tls in (False, True):
            pipeline = self.connect(Quotad(self, True, tls)).pipeline(transaction=False)
            for number in range(40_000):
                pipeline.echo(f"{number}{filler}")
            self.assertTrue(pipeline.execute() == [f"{n}{filler}" for n in range(40_000)])

    def test_redis_cli(self) -> None:
        for tls in (False, True):
            server = Quotad(self, tokens=True, tls=tls)
            cli = ["redis-cli", "-p", port_of(server.resp), "-a", SECRET, "--no-auth-warning"]
            cli += ["--tls", "--cacert", str(server.certificate)] if tls else []
            self.assertEqual(output(*cli, "quota.check", "a"), "1\n0\n1\n2\n\n\n\n")
            typed = output(*cli, "--json", input="GET a\nQUOTA.CHECK a\n").splitlines()
            self.assertIn("unknown command", typed[0])
            self.assertEqual(json.loads(typed[-1]), TOUR[1])
            self.assertIn("errors: 0, replies: 500", output(*cli, "--pipe", input="PING\n" * 500))

    def test_the_examples_of_the_guide(self) -> None:
        for language in ("python", "go"):
            server = Quotad(self, tokens=True)
            (code,) = examples("resp.md", language)
            self.assertLessEqual(len(code.splitlines()), 10)
            code = code.replace("8421", port_of(server.resp)).replace("SECRET", SECRET)
            command = [sys.executable, "-c", code]
            if language == "go":
                for name in ("go.mod", "go.sum"):
                    shutil.copy(CLIENTS / "go" / name, server.folder)
                (server.folder / "main.go").write_text(GO_PROGRAM % code)
                output("go", "build", "-o", "example", cwd=server.folder)
                command = [str(server.folder / "example")]
            self.assertEqual(
                "".join(output(*command) for _ in range(3)),
                "go ahead, with 1 left\ngo ahead, with 0 left\nrefused: quota_exceeded\n",
            )
