"""What a carer sets up, through a pty, the real daemon, mosquitto, PulseAudio and a web server."""

import pytest

from radard.daemon.outputs.actions.sounds import TUNES
from radard.daemon.outputs.zeromq.keys import write_key_pair
from tests.rig.actions import append
from tests.rig.broker import HOST, Broker
from tests.rig.daemon import Daemon
from tests.rig.needs import program
from tests.rig.sound_server import SoundServer
from tests.rig.speaker import Speaker
from tests.rig.toy_gestures import perform

pytestmark = pytest.mark.realtime


def lines(path):
    return path.read_text().split() if path.exists() else []


def test_scanning_with_feedback_and_a_call_that_gets_through(tmp_path, board, server):
    program("aplay")
    (tmp_path / "hid").touch()
    sensor = board.sensor | {"arming_gesture": "wave", "urgent_gestures": ["pull"], "repeat_s": 2}
    actions = [
        {"gesture": "push", "key": "space"},
        {"gesture": "pull", "url": f"{server.url}/help", "retry_s": 60},
        {"on": "not_now", "command": ["sh", "-c", "umask >> umask"]},
    ]
    with Broker(tmp_path) as broker, SoundServer(tmp_path, {}) as sound, Speaker(sound) as speaker:
        tables = {"keyboard": {"gadget": "hid"}, "feedback": {"sounds": True}}
        tables["mqtt"] = {"host": HOST, "port": broker.port, "node": "n"}
        watcher, server.outage = broker.watch(), True
        umask = ["sh", "-c", 'umask 027; exec "$@"', "sh"]
        with Daemon(
            tmp_path, [sensor], env=sound.variables, prefix=umask, action=actions, **tables
        ) as daemon:
            daemon.wait_for(lambda: watcher.payloads("radard/n/availability"))
            board.play(perform(["push", "pull", "wave", "push", "push"]).samples)
            daemon.wait_for(lambda: len(daemon.received("rejected/")) == 2)
            board.rest()
            daemon.configure([sensor], action=actions[1:], **tables)
            daemon.reload()
            server.outage = False
            daemon.wait_for(lambda: server.served)
            assert daemon.gestures() == ["pull", "wave", "push"]
            assert [each["reason"] for each in daemon.received("rejected/")] == ["not_armed", "repeat"]
        cues = [each["cue"] for each in watcher.objects("radard/n/desk/feedback")]
    assert cues == ["not_now", "heard", "armed", "heard"]
    assert speaker.pitches_hz() == [pytest.approx(TUNES[cue][0][0], abs=40) for cue in cues]
    assert (tmp_path / "hid").read_bytes().strip(b"\0") == b"\x2c"
    assert (server.served, lines(tmp_path / "umask")) == (["/help"], ["0027"])


def test_a_carer_hears_of_stillness_and_a_pause_although_secrets_are_missing(tmp_path, board, server):
    friend = write_key_pair(tmp_path / "friend")[0]
    actions = [{"on": on, "command": append("$RADARD_EVENT")} for on in ("paused", "resumed", "not_now")]
    actions += [
        {"on": "no_motion", "quiet_s": 1, "command": append("$RADARD_EVENT")},
        {"on": "heartbeat", "every_s": 1, "url": server.url},
        {"on": "fault", "url": server.url, "headers_credential": "absent"},
    ]
    mqtt = {
        "host": HOST,
        "port": server.server_port,
        "node": "n",
        "username": "a",
        "password_credential": "absent",
    }
    zmq = {"secret_key_file": "server.key_secret", "allowed_clients": [friend]}
    env = {"XDG_CONFIG_HOME": str(tmp_path)}
    daemon = Daemon(tmp_path, [board.sensor], env=env, action=actions, mqtt=mqtt)
    assert "no credential" in daemon.cli("check", "--config", daemon.config, check=False).stderr
    daemon.configure([board.sensor], action=actions, mqtt=mqtt, zmq=zmq)
    daemon.launch()
    try:
        daemon.wait_for(lambda: "has started" in daemon.log)
        board.rest()
        daemon.wait_for(lambda: server.served and lines(tmp_path / "out"))
        problems = {each.name: each.problem for each in daemon.control.status().publishers}
        assert all(words in problems[name] for name, words in [("zmq", "keygen"), ("mqtt", "credstore")])
        assert "credstore" in problems["actions"]
        write_key_pair(tmp_path / "server")
        daemon.cli("pause", "--config", daemon.config)
        daemon.wait_for(lambda: "publishing on" in daemon.log and "paused" in lines(tmp_path / "out"))
        beats = len(server.served)
        board.play(perform(["push"]).samples, loop=True)
        daemon.wait_for(lambda: "not_now" in lines(tmp_path / "out"))
        assert len(server.served) == beats
        board.rest()
        daemon.cli("resume", "--config", daemon.config)
        daemon.wait_for(lambda: len(server.served) > beats and "resumed" in lines(tmp_path / "out"))
    finally:
        daemon.__exit__()
    assert list(dict.fromkeys(lines(tmp_path / "out"))) == ["no_motion", "paused", "not_now", "resumed"]
