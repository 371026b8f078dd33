import pytest

from radard.daemon.settings import load_settings
from radard.errors import RadardError

SENSOR = '[[sensor]]\nname = "desk"\nprofile = "dual58"\ndevice = "/dev/null"\n'
BROKER = 'host = "broker.example"\nnode = "kitchen"\n'


def load(folder, table):
    (folder / "radard.toml").write_text(f"{SENSOR}[mqtt]\n{table}")
    return load_settings(folder / "radard.toml").mqtt


@pytest.mark.parametrize(
    ("keys", "tls", "port"),
    [
        ("", False, 1883),
        ("tls = true", True, 8883),
        ("port = 8883", True, 8883),
        ('ca_file = "ca.pem"\nport = 1884', True, 1884),
        ("port = 8883\ntls = false", False, 8883),
    ],
)
def test_port_and_tls_imply_each_other(tmp_path, keys, tls, port):
    settings = load(tmp_path, BROKER + keys)
    assert (settings.uses_tls, settings.broker_port) == (tls, port)


@pytest.mark.parametrize("host", ["homeassistant.local", "core-mosquitto", "192.0.2.7", "::1", "2001:db8::7"])
def test_hosts(tmp_path, host):
    assert load(tmp_path, f'host = "{host}"\nnode = "kitchen"').host == host


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('host = "broker.example"', "node"),
        ('host = "broker.example"\nnode = " "', "node needs"),
        ('host = "mqtt://me:hunter2@broker.example"\nnode = "kitchen"', "only the broker's name"),
        ('host = "broker.example:1883"\nnode = "kitchen"', "port and tls have their own keys"),
        (BROKER + 'username = "me"\npassword = "hunter2"', "password_file"),
        (BROKER + 'password_file = "hunter2"', "needs a username"),
        (BROKER + 'username = "me"\npassword_file = "a"\npassword_credential = "b"', "not both"),
        (BROKER + 'key_file = "a"', "needs a cert_file"),
        (BROKER + 'tls = false\nca_file = "a"', "need TLS"),
        (BROKER + 'discovery_prefix = "ha/#"', "plain topic"),
        (BROKER + "port = 0", "port"),
    ],
)
def test_mistakes_are_named_and_no_secret_is_quoted(tmp_path, table, cause):
    with pytest.raises(RadardError, match=cause) as caught:
        load(tmp_path, table)
    assert "hunter2" not in str(caught.value)
