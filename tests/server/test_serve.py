"""Overload, clients that leave, the log, and starting and stopping."""

import http.client
import logging
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import assert_fails, edgemt, invocation
from tests.support.server import PATIENCE, Client, answer, assert_refused, serving

HOLD = "Please hold the line."
SECRET = "Rumpelstiltskin"


def test_a_full_queue_gives_429_and_recovers(serve, held):
    client = serve(held, queue=2)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(client.translate, HOLD) for _ in range(2)]
        for _ in waiting:
            held.held.get(timeout=PATIENCE)
        refused = client.translate("7")
        health = client.get("/health")
        held.release.set()
    assert_refused(refused, 429, "takes 2 requests")
    assert refused.headers["Retry-After"] == "1" and answer(health)
    for future in waiting:
        assert answer(future.result())["translatedText"] == held.translate(HOLD, target="de")
    assert answer(client.translate("7")) == {"translatedText": "7"}


def test_a_client_that_leaves_stops_its_work(serve, held):
    connection = http.client.HTTPConnection(serve(held).url.removeprefix("http://"))
    connection.request("POST", "/translate", "q=hold&source=en&target=de")
    cancel = held.held.get(timeout=PATIENCE)
    assert not cancel.is_set()
    connection.close()
    assert cancel.wait(PATIENCE)


def test_a_stopped_server_leaves_no_thread(t5):
    before = set(threading.enumerate())
    with serving(t5) as client:
        assert answer(client.translate("Good morning."))
    assert not [new for new in set(threading.enumerate()) - before if "request" in new.name]


@pytest.mark.parametrize("finishes", [True, False])
def test_shutting_down_waits_a_while_for_requests(serve, held, monkeypatch, finishes):
    monkeypatch.setattr("toolkit.server.serve._GRACE_SECONDS", PATIENCE if finishes else 0)
    client = serve(held)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.translate, HOLD)
        cancel = held.held.get(timeout=PATIENCE)
        client.server.should_exit = True
        while client.server.servers[0].is_serving():
            cancel.wait(0.01)
        if finishes:
            held.release.set()
            assert answer(waiting.result())["translatedText"] == held.translate(HOLD, target="de")
        else:
            assert_refused(waiting.result(), 503, "shutting down")


def test_a_fault_is_logged_without_the_text(serve, t5, monkeypatch, caplog):
    monkeypatch.setattr(t5, "details", lambda texts, **options: {}[texts[0]])
    with caplog.at_level(logging.INFO):
        assert_refused(serve(t5).translate(SECRET), 500, "KeyError")
    assert "KeyError" in caplog.text and "service.py" in caplog.text
    assert SECRET not in caplog.text


def test_an_open_server_with_no_key_gets_a_warning(serve, t5, caplog):
    for key, host, warned in ((None, "::", True), ("key", "::", False), (None, "::1", False)):
        caplog.clear()
        serve(t5, api_key=key).server._announce(host, 5000)
        assert ("no --api-key" in caplog.text) == warned


@pytest.mark.skipif(sys.platform == "win32", reason="only with POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_logs_no_text_and_ends_cleanly(t5_small_int8, stop):
    prelude = "import sys; sys.modules.update(torch=None, onnx=None)"
    arguments = "serve", "--model", t5_small_int8, "--port", 0, "--max-characters", 60
    call = invocation(*arguments, prelude=prelude, env={"EDGEMT_API_KEY": "key"})
    with subprocess.Popen(**call, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            line = process.stdout.readline()
            client = Client(re.match(r"Serving on (http://127\.0\.0\.1:\d+)", line)[1])
            doubtful = f"Das Haus von {SECRET} ist klein, aber es ist schön."
            assert answer(client.translate(doubtful, api_key="key", warnings=True))["warnings"]
            assert_refused(client.translate(SECRET), 403)
            assert_refused(client.translate(SECRET * 5, api_key="key"), 400, "limit is 60")
            assert_refused(client.get(f"/translate?q={SECRET}"), 405)
            assert answer(client.upload(f"{SECRET}.txt", doubtful.encode(), api_key="key"))
            assert_refused(client.upload(f"{SECRET}.json", SECRET.encode(), api_key="key"), 400)
            damaged = {"Content-Type": "multipart/form-data; boundary=b"}
            assert_refused(client.post("/translate", data=SECRET, headers=damaged), 400)
        finally:
            process.send_signal(stop)
        assert process.communicate(timeout=PATIENCE)[0] == ""
    assert process.returncode == 0


def test_a_port_in_use_is_named(int8_bundle):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_fails(edgemt("serve", "--model", int8_bundle, "--port", port), port, "--port")


def test_an_empty_store_is_named():
    assert_fails(edgemt("serve", "--port", 0), "edgemt install")


def test_a_missing_extra_is_named():
    prelude = "import sys; sys.modules['uvicorn'] = None"
    assert_fails(edgemt("serve", "--port", 0, prelude=prelude), "uvicorn", "edgemt[serve]")
