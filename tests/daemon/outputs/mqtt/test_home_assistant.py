import json
import re

from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from radard.daemon.outputs.mqtt.home_assistant import DiscoveryMessages
from radard.daemon.outputs.mqtt.topics import Topics
from radard.daemon.outputs.output import SensorInfo
from tests.rig.needs import ROOT

names = st.text(min_size=1, max_size=12) | st.text("a_-/+#%{} ", min_size=1, max_size=3)


def several(size):
    return st.lists(names, min_size=size, max_size=size, unique=True)


def sensor_with(name, gestures):
    return SensorInfo(name, (*gestures,), (*gestures,), arming_gesture=gestures[0], dial_gesture=gestures[1])


def templates(config):
    return {key: value for key, value in config.items() if key.endswith("template") or key == "payload"}


@given(nodes=several(2), sensors=several(2), gestures=several(3))
def test_any_names_give_valid_distinct_ids_and_reach_no_template(nodes, sensors, gestures):
    plain = (
        DiscoveryMessages("homeassistant", Topics("n")).configs(sensor_with("s", ["a", "b", "c"])).values()
    )
    seen = []
    for node in nodes:
        discovery = DiscoveryMessages("homeassistant", Topics(node))
        for sensor in sensors:
            configs = discovery.configs(sensor_with(sensor, gestures))
            for (topic, payload), usual in zip(configs.items(), plain, strict=True):
                config = json.loads(payload)
                assert re.fullmatch(r"homeassistant(/[A-Za-z0-9_]+){3}/config", topic)
                assert topic_matches_sub(discovery.any_config, topic)
                assert templates(config) == templates(json.loads(usual))
                if "topic" in config:
                    assert re.fullmatch(r"radard(/[^/+#{}\0]+){4}", config["topic"])
                seen += [topic, config.get("topic") or config["unique_id"]]
    assert len(seen) == len(set(seen))


def test_ids_never_change_because_users_automations_hang_on_them():
    configs = DiscoveryMessages("homeassistant", Topics("kitchen")).configs(SensorInfo("desk"))
    event = json.loads(next(iter(configs.values())))
    assert (event["unique_id"], event["device"]["identifiers"]) == (
        "radard_kitchen_desk_event_66b34348",
        ["radard_kitchen_desk_9f31c4b0"],
    )


def test_entity_ids_are_given_so_that_an_area_does_not_change_them():
    configs = DiscoveryMessages("homeassistant", Topics("kitchen")).configs(sensor_with("desk", ["a", "b"]))
    entities = [config for payload in configs.values() if "unique_id" in (config := json.loads(payload))]
    assert [entity["default_entity_id"].lower().replace(" ", "_") for entity in entities] == [
        "event.kitchen_desk_gesture",
        "binary_sensor.kitchen_desk_problem",
        "switch.kitchen_desk_pause",
        "number.kitchen_desk_sensitivity",
        "binary_sensor.kitchen_desk_motion",
        "sensor.kitchen_desk_last_motion",
        "binary_sensor.kitchen_desk_armed",
        "sensor.kitchen_desk_dial",
        "switch.kitchen_desk_gesture_b",
    ]


def test_a_gesture_keeps_its_trigger_unless_the_settings_switch_it_off():
    sensor = SensorInfo("desk", ("on", "for now", "for good"), ("on",), configured_off=("for good",))
    configs = map(json.loads, DiscoveryMessages("homeassistant", Topics("n")).configs(sensor).values())
    assert [config["subtype"] for config in configs if "subtype" in config] == ["on", "for now"]


def test_the_manual_shows_the_automation_that_is_checked():
    automation = (ROOT / "docs/examples/automation.yaml").read_text()
    assert f"```yaml\n{automation}```" in (ROOT / "docs/home-assistant.md").read_text()
