from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from radard.page.access import Access
from tests.rig.daemon import as_toml
from tests.rig.needs import radard

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "radard.toml"
    path.write_text(as_toml([{"name": "desk", "driver": "simulate", "model": "taps"}]))
    return path


@pytest.fixture(scope="module")
def address(serve, config):
    with serve("--config", config) as address:
        yield address


def fetch(address, path="/", body=None, **headers):
    with closing(HTTPConnection(urlsplit(address).netloc, timeout=20)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection.getresponse()


def test_by_default_it_is_on_loopback_and_loads_nothing_from_elsewhere(address):
    assert address.startswith("http://127.0.0.1:")
    response = fetch(address)
    assert response.status == 200
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9000", 200), ("[::1]", 200), ("other.example", 403), ("localhost.example", 403), ("[", 403)],
)
def test_it_answers_only_to_its_own_names(address, host, status):
    assert fetch(address, Host=host).status == status


@pytest.mark.parametrize("origin", [None, "null", "http://other.example", "http://127.0.0.1:1"])
def test_only_its_own_page_may_act_or_watch(address, origin):
    headers = {"Origin": origin} if origin else {}
    assert fetch(address, "/api/gestures", "{}", **headers).status == 403
    assert fetch(address, "/live", **UPGRADE, **headers).status == 403


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/api/gestures", "{}", 200),
        ("/api/gestures", '{"sensor": "../x"}', 400),
        ("/api/replay-clip", '{"clip": "../x"}', 400),
        ("/api/start-lesson", '{"name": "x"}', 400),
        ("/api/save-lesson", "{}", 400),
        ("/api/rename", '{"name": 1}', 400),
        ("/api/rename", "[" * 4000, 400),
        ("/api/rename", " " * 5000, 413),
        ("/api/nothing", "{}", 404),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_in_words(address, path, body, status):
    assert fetch(address, path, body, Origin=address.rstrip("/")).status == status


def test_any_other_address_needs_a_token():
    assert Access("127.0.0.1", 1).token is None
    for access in (Access("0.0.0.0", 1), Access("::", 1), Access("127.0.0.1", 1, names=["Radar.example"])):
        assert len(access.token) >= 20
        assert not access.answers_to("other.example")
    assert access.answers_to("radar.example:443")
    assert Access("0.0.0.0", 1).answers_to("192.0.2.7:8556")


def test_the_token_becomes_a_cookie_that_every_request_needs(serve, config, tmp_path):
    (tmp_path / "token").write_text("\ufeffcorrect+horse/battery=\r\n")
    with serve("--config", config, "--token-file", tmp_path / "token") as address:
        origin = address.partition("/?")[0]
        for path in ("/", "/static/main.js", "/?token=wrong", "/?token=%C3%BC"):
            assert fetch(address, path).status == 403
        assert fetch(address, "/live", Origin=origin, **UPGRADE).status == 403
        admitted = fetch(address, address.removeprefix(origin))
        assert (admitted.status, admitted.headers["Location"]) == (303, "/")
        assert "HttpOnly" in admitted.headers["Set-Cookie"]
        cookie = admitted.headers["Set-Cookie"].partition(";")[0]
        assert fetch(address, "/live", Origin=origin, Cookie=cookie, **UPGRADE).status == 101


def test_a_port_in_use_is_named(address, config):
    done = radard("ui", "--config", config, "--port", urlsplit(address).port, check=False)
    assert "in use" in done.stderr
