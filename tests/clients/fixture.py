"""A real quotad that listens for every protocol, and the examples of the manual."""

import json
import os
import re
import ssl
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path
from typing import Any

CLIENTS = Path(os.environ["CLIENTS"])
GUIDES = Path(__file__).resolve().parents[2] / "docs" / "guide"
SECRET = "a-callers-secret"
PATIENCE = 120


def examples(guide: str, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", (GUIDES / guide).read_text(), re.DOTALL)


def output(*command: str | Path, **options: Any) -> str:
    return subprocess.check_output(command, text=True, timeout=PATIENCE, **options)


class Quotad:
    """Its clock stands still, and every user has two requests a minute. The test stops it."""

    def __init__(self, test: unittest.TestCase, tokens: bool = False, tls: bool = False):
        self.folder = Path(test.enterContext(tempfile.TemporaryDirectory()))
        self.certificate = self.folder / "quotad-ca.pem"
        self.tokens, self.tls = tokens, tls
        command = [os.environ["QUOTAD"], "--manual-clock=2030-01-01T00:00:00Z", "--log-level=error"]
        command += [f"--listen={scheme}://127.0.0.1:0" for scheme in ("http", "redis", "grpc")]
        if tokens:
            (self.folder / "tokens").write_text(f"ann admin root\napp caller {SECRET}\n")
            command += ["--tokens=tokens"]
        if tls:
            request = (
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=q"
                " -addext subjectAltName=IP:127.0.0.1,DNS:quotad.example.com"
                " -keyout key.pem -out quotad-ca.pem"
            )
            output(*request.split(), cwd=self.folder, stderr=subprocess.DEVNULL)
            command += ["--tls-cert=quotad-ca.pem", "--tls-key=key.pem"]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        test.addCleanup(lambda: test.assertEqual(self.stop(), 0))
        assert self.process.stdout
        self.http, self.resp, self.grpc = (
            self.process.stdout.readline().split()[-1] for _ in range(3)
        )
        self.set("users/*", "2/min")

    def stop(self) -> int:
        self.process.terminate()
        assert self.process.stdout
        self.process.stdout.close()
        return self.process.wait(PATIENCE)

    def set(self, subject: str, limit: object) -> None:
        body = json.dumps({"limits": {"request_number": limit}}).encode()
        request = urllib.request.Request(
            f"{self.http}/v1/quotas/{subject}", body, {"Authorization": "Bearer root"}, method="PUT"
        )
        trust = ssl.create_default_context(cafile=self.certificate) if self.tls else None
        urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        ).open(request, timeout=PATIENCE).close()

    def redis_url(self) -> str:
        return self.resp.replace("://", f"://:{SECRET}@") if self.tokens else self.resp


def port_of(url: str) -> str:
    return url.rsplit(":", 1)[1]
