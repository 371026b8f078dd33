import logging
import ssl
import subprocess

import pytest

from radard.daemon.outputs.mqtt.credentials import read_credentials
from radard.daemon.outputs.mqtt.settings import MqttSettings
from radard.errors import RadardError
from tests.rig.broker import HOST, Broker, make_certificate
from tests.rig.needs import ROOT, program
from tests.rig.waiting import wait_until

PASSWORD = "sésame ouvre-toi"


def settings(**keys):
    return MqttSettings(host=HOST, node="kitchen", username="radard", **keys)


def delivers(broker, room):
    watcher = broker.watch()
    room.online().gesture()
    return wait_until(lambda: watcher.payloads("radard/kitchen/desk/gesture/push"))


def test_a_wrong_password_is_named_never_logged_and_can_be_corrected(tmp_path, open_room, caplog):
    caplog.set_level(logging.DEBUG)
    file = tmp_path / "password"
    file.write_text("sésame ferme-toi")
    with Broker(tmp_path, login=("radard", PASSWORD)) as broker:
        room = open_room(broker.port, username="radard", password_file=file)
        assert "check [mqtt] username and the password" in room.problem()
        file.write_text(PASSWORD)
        assert delivers(broker, room)
    assert "refused" in caplog.text
    assert "sésame" not in caplog.text + repr(vars(room.publisher))


def test_a_systemd_credential_over_tls_with_the_documented_rights(tmp_path, open_room, monkeypatch):
    (tmp_path / "radard.mqtt-password").write_text(f"{PASSWORD}\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    certificate = make_certificate(tmp_path, "broker")
    acl = ROOT / "docs/examples/mosquitto.acl"
    with Broker(tmp_path, login=("radard", PASSWORD), certificate=certificate, acl=acl) as broker:
        login = {"username": "radard", "password_credential": "radard.mqtt-password"}
        room = open_room(broker.port, ca_file=certificate[0], **login)
        assert delivers(broker, room)
        watcher = broker.watch()
        assert len(watcher.latest("homeassistant/#")) == 10
        watcher.send("radard/kitchen/desk/pause", "ON")
        assert wait_until(lambda: room.commands) == [("desk", True)]


def test_certificates_made_as_mosquittos_manual_says_connect_and_are_verified(
    tmp_path, open_room, monkeypatch
):
    def as_python_3_13(**keys):
        context = usual(**keys)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    usual = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", as_python_3_13)
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"req -new -x509 -days 2 -extensions v3_ca {key} -keyout ca.key -out ca.crt -subj /CN=authority",
        f"req -new {key} -keyout server.key -out server.csr -subj /CN=localhost",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2",
    ):
        subprocess.run([program("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    with Broker(tmp_path, certificate=(tmp_path / "server.crt", tmp_path / "server.key")) as broker:
        assert delivers(broker, open_room(broker.port, host="localhost", ca_file=tmp_path / "ca.crt"))
        assert "mismatch" in open_room(broker.port, ca_file=tmp_path / "ca.crt").problem()
        stranger = make_certificate(tmp_path, "stranger")[0]
        assert "not trusted" in open_room(broker.port, host="localhost", ca_file=stranger).problem()


def test_tls_mistakes_are_named(tmp_path, broker, open_room):
    certificate, client = make_certificate(tmp_path, "broker"), make_certificate(tmp_path, "client")
    trust = {"ca_file": certificate[0]}
    with Broker(tmp_path, certificate=certificate, client_authority=client[0]) as secure:
        assert "certificate is not trusted" in open_room(secure.port, tls=True).problem()
        assert "tls and cert_file" in open_room(secure.port).problem()
        assert "tls and cert_file" in open_room(secure.port, **trust).problem()
        assert "tls and cert_file" in open_room(broker.port, **trust).problem()
        assert delivers(secure, open_room(secure.port, cert_file=client[0], key_file=client[1], **trust))


@pytest.mark.parametrize("saved", ["{}", "{}\n", "\ufeff{}\r\n", "{}\n\n"])
def test_a_password_as_editors_save_it(tmp_path, saved):
    (tmp_path / "password").write_bytes(saved.format(PASSWORD).encode())
    assert read_credentials(settings(password_file=tmp_path / "password")).password == PASSWORD


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "password alone"),
        (b"user\nhunter2\n", "password alone"),
        (b"hunter2" * 3000, "16 KiB"),
        ("hunter2".encode("utf-16"), "UTF-8"),
        (None, "No such file"),
    ],
    ids=["empty", "two lines", "huge", "utf-16", "absent"],
)
def test_a_bad_password_file_is_explained_and_not_quoted(tmp_path, content, cause):
    file = tmp_path / "hunter2"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(RadardError, match=cause) as caught:
        read_credentials(settings(password_file=file))
    assert "hunter2" not in str(caught.value)


def test_a_missing_credential_is_a_problem_until_it_is_in_the_users_store(tmp_path, open_room, monkeypatch):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with Broker(tmp_path, login=("radard", PASSWORD)) as broker:
        room = open_room(broker.port, username="radard", password_credential="radard.mqtt-password")
        assert f"{tmp_path}/credstore" in room.problem()
        (tmp_path / "credstore").mkdir()
        (tmp_path / "credstore/radard.mqtt-password").write_text(PASSWORD)
        assert delivers(broker, room)


def test_bad_certificate_files_are_explained(tmp_path):
    certificate, key = make_certificate(tmp_path, "client")
    locked = tmp_path / "locked.key"
    subprocess.run(
        ["openssl", "pkey", "-in", key, "-aes128", "-passout", "pass:four", "-out", locked], check=True
    )
    for keys, cause in [
        ({"ca_file": tmp_path / "absent"}, "ca_file.*No such file"),
        ({"ca_file": key}, "ca_file.*not PEM"),
        ({"ca_file": certificate, "cert_file": certificate}, "not the right certificate or key"),
        ({"ca_file": certificate, "cert_file": certificate, "key_file": locked}, "has a passphrase"),
    ]:
        with pytest.raises(RadardError, match=cause):
            read_credentials(settings(**keys))
