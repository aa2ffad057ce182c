"""`vllm serve` under `kernmark run --paused`, on loopback."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import time
import urllib.request

from support.build import environment_with


class Server:
    def __init__(self, port):
        self._address = f"http://127.0.0.1:{port}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(self, lengths, tokens=20):
        """One request for each of those prompt lengths, all at once."""
        body = {"prompt": [[7] * each for each in lengths], "max_tokens": tokens, "temperature": 0, "ignore_eos": True}
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self._address}/v1/completions", json.dumps(body).encode(), headers)
        self._opener.open(request, timeout=120).read()

    def metric(self, name):
        text = self._opener.open(f"{self._address}/metrics", timeout=120).read().decode()
        return float(re.search(rf"(?m)^vllm:{name}{{.* (\S+)$", text)[1])


@contextlib.contextmanager
def paused_server(kernmark, python, model, settings, job, environment):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    options += ["--skip-tokenizer-init", "--no-enable-prefix-caching", "--host=127.0.0.1", f"--port={port}"]
    vllm = [python, "-m", "vllm.entrypoints.cli.main"]
    command = [kernmark, "run", "--paused", "-o", job, "--", *vllm, "serve", model, *options]
    env = environment_with(environment)
    log = job.with_suffix(".log")
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True) as server,
    ):
        try:
            deadline = time.monotonic() + 600
            while "Application startup complete" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield Server(port)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
