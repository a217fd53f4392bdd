import asyncio
import json
import subprocess
import sys

from tests.support.sentences import ENGLISH
from toolkit import Translator


def test_each_client_gets_its_own_answers(examples, t5_small_int8):
    async def client(port, line):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"\xff\n" + line.encode() + b"\r\n")
        writer.write_eof()
        answers = [json.loads(answer) async for answer in reader]
        writer.close()
        return answers

    async def clients(port):
        return await asyncio.wait_for(asyncio.gather(*(client(port, t) for t in ENGLISH)), 120)

    command = [sys.executable, examples / "service.py", t5_small_int8, "--to", "de", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        try:
            answers = asyncio.run(clients(int(service.stdout.readline().split()[-1])))
        finally:
            service.terminate()
    with Translator(t5_small_int8) as translator:
        expected = translator.translate(ENGLISH, target="de")
    assert all("decode" in refusal["error"] for refusal, _ in answers)
    assert [answer["translation"] for _, answer in answers] == expected
