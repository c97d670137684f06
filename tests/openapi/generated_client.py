"""Generates a client with openapi-python-client, and manages quotas with it on a real server."""

import importlib
import io
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from conformance import SECRET, call, server

# The generator has no text bodies, and the same route takes the file as application/octet-stream.
KNOWN_WARNINGS = ["WARNING parsing POST /v1/import within history."]
REDUCE = {"signal": "lag", "at": 5, "to": 1, "clear": 5}
QUOTA = {
    "limits": {
        "request_number": ["100/sec", {"amount": 900, "per": "day", "reduce": REDUCE}],
        "read_size": {"amount": "10M", "per": "min"},
        "concurrency": 4,
    },
    "override": {"limits": {"request_number": "0/sec"}, "for": "1h"},
}


def generate(port: int, folder: Path) -> None:
    (folder / "openapi.json").write_text(json.dumps(call(port, "GET", "/openapi.json")[2]))
    (folder / "config.json").write_text('{"post_hooks": []}')
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--meta", "none"]
    command += ["--path", "openapi.json", "--config", "config.json", "--output-path", "generated"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    output = done.stdout + done.stderr
    assert re.findall("^(?:WARNING|Unable|Error).*", output, re.MULTILINE) == KNOWN_WARNINGS, output
    sys.path.insert(0, str(folder))


def module(name: str) -> Any:
    return importlib.import_module(f"generated.{name}")


def manage_quotas(client: Any) -> None:
    def send(operation: str, status: int, *path: str, **arguments: Any) -> Any:
        reply = module(f"api.{operation}").sync_detailed(*path, client=client, **arguments)
        assert reply.status_code == status, f"{operation}: {reply}"
        return reply

    models = module("models")
    send("quotas.put_quota", 200, "users/a", body=models.QuotaInput.from_dict(QUOTA))
    read = send("quotas.get_quota", 200, "users/a")
    assert read.parsed.limits["request_number"][1].reduce.to_dict() == REDUCE
    assert read.parsed.limits["read_size"][0].amount == 10 << 20
    assert read.parsed.limits["concurrency"][0].amount == 4
    send("quotas.get_quota", 304, "users/a", if_none_match=read.headers["ETag"])

    lifted = send("quotas.patch_quota", 200, "users/a", body=models.QuotaInput(override=None))
    assert "ends the override" in lifted.parsed.warnings[0]

    planned = send("history.export", 200).headers["ETag"]
    for status in (200, 412):
        script = io.BytesIO(b"set_quota TYPE => THROTTLE, USER => 'b', LIMIT => '5req/sec'\n")
        send("history.import_", status, body=module("types").File(script), if_match=planned)
    send("quotas.delete_quota", 204, "users/b")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, server(Path(folder), "first") as port:
        generate(port, Path(folder))
        client = module("client").AuthenticatedClient(
            f"http://127.0.0.1:{port}", token=SECRET, httpx_args={"trust_env": False}
        )
        with client:
            manage_quotas(client)
    print("A generated client reads, writes, imports and deletes quotas.", flush=True)


if __name__ == "__main__":
    main()
