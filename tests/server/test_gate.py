import pytest

from tests.support.server import answer, assert_refused
from toolkit import InputError

ASKED = {"q": "7", "source": "en", "target": "de"}


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:5000", "[::1]:5000"])
def test_its_own_names_are_allowed(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert answer(client.post("/translate", json=ASKED, headers=headers))["translatedText"] == "7"


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "localhost@other.test", ""])
def test_a_foreign_host_is_refused(client, host):
    for path in ("/", "/languages"):
        assert_refused(client.get(path, headers={"Host": host}), 403, "--allow-host")


@pytest.mark.parametrize("origin", ["https://other.test", "null", "http://127.0.0.1:1", "*", ""])
def test_a_foreign_origin_is_refused(client, origin):
    for method in ("POST", "OPTIONS"):
        response = client.request(method, "/translate", data=ASKED, headers={"Origin": origin})
        assert_refused(response, 403, "--allow-origin")
        assert "Access-Control-Allow-Origin" not in response.headers


def test_allowed_names_pass_and_others_still_do_not(serve, t5):
    client = serve(t5, hosts=["MT.test:8080"], origins=["https://App.test/"])
    headers = {"Host": "mt.test", "Origin": "https://app.test"}
    preflight = headers | {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "content-type",
    }
    responses = {
        200: client.request("OPTIONS", "/translate", headers=preflight),
        400: client.post("/translate", json={}, headers=headers),
    }
    for status, response in responses.items():
        assert response.status_code == status
        assert response.headers["Access-Control-Allow-Origin"] == "https://app.test"
    assert_refused(client.get("/health", headers=headers | {"Host": "other.test"}), 403)
    assert_refused(client.get("/health", headers=headers | {"Origin": "http://app.test"}), 403)


def test_a_star_allows_all(serve, t5):
    client = serve(t5, hosts=["*"], origins=["*"])
    response = client.get("/health", headers={"Host": "mt.test", "Origin": "https://app.test"})
    assert answer(response) and response.headers["Access-Control-Allow-Origin"] == "*"


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"origins": ["app.test"]}, "--allow-origin takes"),
        ({"hosts": ["http://mt.test"]}, "--allow-host takes"),
        ({"api_key": ""}, "--api-key is empty"),
        ({"host": ""}, "--host is empty"),
    ],
)
def test_a_setting_that_would_not_do_what_was_meant_is_refused(serve, t5, choice, cause):
    with pytest.raises(InputError, match=cause):
        serve(t5, **choice)


def test_the_key_guards_the_work_and_not_the_page(serve, t5):
    client = serve(t5, api_key="key")
    for path in ("/translate", "/detect"):
        assert_refused(client.post(path, json=ASKED), 403, "missing")
        assert_refused(client.post(path, json=ASKED | {"api_key": "kéy"}), 403, "wrong")
        assert answer(client.post(path, json=ASKED | {"api_key": "key"}))
    assert_refused(client.upload("a.txt", b"7"), 403, "missing")
    assert answer(client.upload("a.txt", b"7", api_key="key"))
    assert client.get("/").status_code == 200
    assert answer(client.get("/frontend/settings"))["keyRequired"]
