import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlsplit

import pytest

from radard.tools.page.access import Access, lasting_token
from tests.rig.daemon import as_toml
from tests.rig.needs import RADARD, program, radard
from tests.rig.waiting import free_port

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


def token_in(address):
    return parse_qs(urlsplit(address).query)["token"][0]


def as_the_page(address):
    return {"Origin": address.partition("/?")[0], "Authorization": f"Bearer {token_in(address)}"}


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
    headers = {"Authorization": as_the_page(address)["Authorization"]} | (
        {"Origin": origin} if origin else {}
    )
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
    assert fetch(address, path, body, **as_the_page(address)).status == status


def test_other_names_are_answered_only_when_asked_for():
    named = Access("127.0.0.1", 1, "t", names=["Radar.example"])
    for access in (Access("0.0.0.0", 1, "t"), Access("::", 1, "t"), named):
        assert not access.answers_to("other.example")
    assert named.answers_to("radar.example:443")
    assert Access("0.0.0.0", 1, "t").answers_to("192.0.2.7:8556")


@pytest.mark.parametrize("token", ["", "wrong", "%C3%BC"])
def test_by_default_nothing_can_be_seen_or_done_without_the_token(address, token):
    origin = as_the_page(address)["Origin"]
    for action in ("sensors", "gestures", "pause", "forget"):
        assert fetch(address, f"/api/{action}?token={token}", "{}", Origin=origin).status == 403
    assert fetch(address, f"/live?token={token}", Origin=origin, **UPGRADE).status == 403


def test_the_token_lasts_and_only_its_owner_can_read_it(tmp_path):
    token = lasting_token(tmp_path / "state")
    file = tmp_path / "state/page-token"
    assert (file.parent.stat().st_mode & 0o777, file.stat().st_mode & 0o777) == (0o700, 0o600)
    assert lasting_token(file.parent) == token
    file.chmod(0o644)
    assert lasting_token(file.parent) != token
    assert [(each.name, each.stat().st_mode & 0o777) for each in file.parent.iterdir()] == [
        (file.name, 0o600)
    ]


def test_the_service_shares_its_token_with_its_group(tmp_path):
    tmp_path.chmod(0o2770)
    assert lasting_token(tmp_path) == lasting_token(tmp_path)
    assert (tmp_path / "page-token").stat().st_mode & 0o777 == 0o660


def test_a_token_can_be_given(serve, config, tmp_path):
    (tmp_path / "token").write_text("\ufeffcorrect+horse/battery=\r\n")
    with serve("--config", config, "--token-file", tmp_path / "token") as address:
        assert token_in(address) == "correct+horse/battery="
        live = f"/live?{urlsplit(address).query}"
        assert fetch(address, live, Origin=as_the_page(address)["Origin"], **UPGRADE).status == 101


def test_a_port_in_use_is_named(address, config, tmp_path):
    (other := tmp_path / "radard.toml").write_text(config.read_text())
    lasting_token(tmp_path / "radard-state")
    done = radard("ui", "--config", other, "--port", urlsplit(address).port, check=False)
    assert "in use" in done.stderr
    assert not done.stdout


def test_as_a_service_it_takes_systemds_socket_and_the_command_prints_its_address(config, tmp_path):
    (settings := tmp_path / "radard.toml").write_text(config.read_text())
    port = free_port()
    command = [
        program("systemd-socket-activate"),
        "-l",
        f"127.0.0.1:{port}",
        *RADARD,
        "ui",
        "--config",
        settings,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as service:
        try:
            assert "Listening" in service.stdout.readline()
            address = radard("ui", "--config", settings, "--port", port).stdout.splitlines()[0].split()[-1]
            assert fetch(address, "/api/sensors", "{}", **as_the_page(address)).status == 200
        finally:
            service.terminate()
        assert token_in(address) not in service.communicate(timeout=20)[0]
