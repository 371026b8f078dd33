"""The discovery messages that make each sensor a device in Home Assistant."""

import hashlib
import re
from dataclasses import dataclass

import msgspec

from radard import __version__
from radard.daemon.outputs.messages import State
from radard.daemon.outputs.mqtt.topics import Topics
from radard.daemon.outputs.output import SensorInfo

NO_PROBLEM = [str(state) for state in (State.OK, State.STARTING, State.STOPPED)]


def identifier(*names: str) -> str:
    """Made of the few characters that ids may hold; the digest keeps unlike names apart."""
    readable = re.sub(r"\W+", "_", "_".join(names), flags=re.ASCII)[:40]
    return f"radard_{readable}_{hashlib.sha256(msgspec.json.encode(names)).hexdigest()[:8]}"


@dataclass(frozen=True)
class DiscoveryMessages:
    prefix: str
    topics: Topics

    @property
    def birth(self) -> str:
        return f"{self.prefix}/status"

    @property
    def any_config(self) -> str:
        return self._config_topic("+", "+")

    def configs(self, sensor: SensorInfo) -> dict[str, bytes]:
        """Payloads by topic. No template holds a name, so a name can never be run as one."""
        node, name = self.topics.node, sensor.name
        common = {
            "device": {
                "identifiers": [identifier(node, name)],
                "name": f"{node} {name}",
                "manufacturer": "radard",
                "model": "Doppler radar",
                "sw_version": __version__,
            },
            "origin": {"name": "radard", "sw_version": __version__},
        }
        configs = {}
        for (component, *key), entity in self._entities(sensor).items():
            unique_id = identifier(node, name, component, *key)
            configs[self._config_topic(component, unique_id)] = entity | {
                "unique_id": unique_id,
                # Otherwise the device's area would be part of the id, from Home Assistant 2026.6.
                "default_entity_id": f"{component}.{node} {name} {entity['name']}",
                "availability_topic": self.topics.availability,
            }
        for gesture in _offered(sensor):
            # A topic for each, because Home Assistant would render a trigger's `payload` as a template.
            configs[self._config_topic("device_automation", identifier(name, gesture))] = {
                "automation_type": "trigger",
                "type": "gesture",
                "subtype": gesture,
                "topic": self.topics.gesture(name, gesture),
            }
        return {topic: msgspec.json.encode(config | common) for topic, config in configs.items()}

    def _entities(self, sensor: SensorInfo) -> dict[tuple[str, ...], dict[str, object]]:
        """Each with its component, and what else makes its id. Users' automations hang on those."""
        topics, name = self.topics, sensor.name
        status = topics.status(name)
        entities: dict[tuple[str, ...], dict[str, object]] = {}
        entities["event",] = {
            "name": "Gesture",
            "icon": "mdi:hand-wave",
            "state_topic": topics.any_gesture(name),
            "event_types": _offered(sensor),
        }
        entities["binary_sensor",] = {
            "name": "Problem",
            "device_class": "problem",
            "entity_category": "diagnostic",
            "state_topic": status,
            "value_template": _on_if(f"value_json.state not in {NO_PROBLEM}"),
            # The counters stay out: each change of an attribute is a row in the recorder's database.
            "json_attributes_topic": status,
            "json_attributes_template": "{{ {'kind': value_json.state, 'problem': value_json.problem,"
            " 'warning': value_json.warning} | tojson }}",
        }
        entities["switch",] = {
            "name": "Pause",
            "icon": "mdi:pause",
            "state_topic": status,
            "value_template": _on_if("value_json.paused"),
            "command_topic": topics.pause(name),
        }
        entities["number", "sensitivity"] = {
            "name": "Sensitivity",
            "icon": "mdi:tune-variant",
            "entity_category": "config",
            "state_topic": status,
            "value_template": "{{ value_json.sensitivity | default(none) }}",
            "command_topic": topics.sensitivity(name),
            "mode": "slider",
            "min": 0,
            "max": 1,
            "step": 0.05,
        }
        entities["binary_sensor", "motion"] = {
            "name": "Motion",
            "device_class": "motion",
            "state_topic": topics.motion(name),
            "value_template": _on_if("value_json.motion"),
        }
        entities["sensor", "last_motion"] = {
            "name": "Last motion",
            "device_class": "timestamp",
            "state_topic": topics.motion(name),
            "value_template": "{{ value_json.last_motion }}",
        }
        if sensor.arming_gesture:
            entities["binary_sensor", "armed"] = {
                "name": "Armed",
                "icon": "mdi:gesture-tap-hold",
                "state_topic": status,
                "value_template": _on_if("value_json.armed"),
            }
        if sensor.dial_gesture:
            entities["sensor", "dial"] = {
                "name": "Dial",
                "icon": "mdi:knob",
                # With no device class, Home Assistant never converts it to inches under a blueprint.
                "unit_of_measurement": "cm",
                "state_topic": topics.dial(name),
                "value_template": "{{ (100 * value_json.travel_m) | round(1) + 0 }}",
                "json_attributes_topic": topics.dial(name),
                "json_attributes_template": "{{ {'dialling': value_json.phase != 'stop',"
                " 'started': value_json.started} | tojson }}",
            }
        for gesture in switchable(sensor):
            entities["switch", gesture] = {
                "name": f"Gesture {gesture}",
                "icon": "mdi:hand-wave-outline",
                "entity_category": "config",
                "state_topic": topics.switch(name, gesture),
                "command_topic": topics.set_switch(name, gesture),
            }
        return entities

    def _config_topic(self, component: str, object_id: str) -> str:
        return f"{self.prefix}/{component}/{identifier(self.topics.node)}/{object_id}/config"


def switchable(sensor: SensorInfo) -> list[str]:
    return [gesture for gesture in sensor.labels if gesture != sensor.arming_gesture]


def _offered(sensor: SensorInfo) -> list[str]:
    """One that is only switched off for now keeps its trigger, and so the automations that use it."""
    lasting = set(sensor.labels) - set(sensor.configured_off)
    known = dict.fromkeys([*sensor.labels, *sensor.enabled])
    return [gesture for gesture in known if gesture in lasting or gesture in sensor.enabled]


def _on_if(condition: str) -> str:
    return f"{{{{ 'ON' if {condition} else 'OFF' }}}}"
