"""The discovery messages that make each sensor a device in Home Assistant."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from radard import __version__
from radard.publish.messages import State
from radard.publish.mqtt.topics import Topics

NO_PROBLEM = [str(state) for state in (State.OK, State.STARTING, State.STOPPED)]


def identifier(*names: str) -> str:
    """Made of the few characters that ids may hold; the digest keeps unlike names apart."""
    readable = re.sub(r"\W+", "_", "_".join(names), flags=re.ASCII)[:40]
    return f"radard_{readable}_{hashlib.sha256(msgspec.json.encode(names)).hexdigest()[:8]}"


@dataclass(frozen=True)
class Discovery:
    prefix: str
    topics: Topics

    @property
    def birth(self) -> str:
        return f"{self.prefix}/status"

    @property
    def any_config(self) -> str:
        return self._config_topic("+", "+")

    def configs(self, sensor: str, gestures: Sequence[str]) -> dict[str, bytes]:
        """Payloads by topic. No template holds a name, so a name can never be run as one."""
        node = self.topics.node
        common = {
            "device": {
                "identifiers": [identifier(node, sensor)],
                "name": f"{node} {sensor}",
                "manufacturer": "radard",
                "model": "Doppler radar",
                "sw_version": __version__,
            },
            "origin": {"name": "radard", "sw_version": __version__},
        }
        configs = {}
        for component, entity in self._entities(sensor, gestures).items():
            unique_id = identifier(node, sensor, component)
            entity |= {"unique_id": unique_id, "availability_topic": self.topics.availability}
            configs[self._config_topic(component, unique_id)] = entity
        for gesture in gestures:
            # A topic for each, because Home Assistant would render a trigger's `payload` as a template.
            configs[self._config_topic("device_automation", identifier(sensor, gesture))] = {
                "automation_type": "trigger",
                "type": "gesture",
                "subtype": gesture,
                "topic": self.topics.gesture(sensor, gesture),
            }
        return {topic: msgspec.json.encode(config | common) for topic, config in configs.items()}

    def _entities(self, sensor: str, gestures: Sequence[str]) -> dict[str, dict[str, object]]:
        status = self.topics.status(sensor)
        return {
            "event": {
                "name": "Gesture",
                "icon": "mdi:hand-wave",
                "state_topic": self.topics.any_gesture(sensor),
                "event_types": list(gestures),
            },
            "binary_sensor": {
                "name": "Problem",
                "device_class": "problem",
                "entity_category": "diagnostic",
                "state_topic": status,
                "value_template": f"{{{{ 'OFF' if value_json.state in {NO_PROBLEM} else 'ON' }}}}",
                # The counters stay out: each change of an attribute is a row in the recorder's database.
                "json_attributes_topic": status,
                "json_attributes_template": "{{ {'kind': value_json.state, 'problem': value_json.problem,"
                " 'warning': value_json.warning} | tojson }}",
            },
            "switch": {
                "name": "Pause",
                "icon": "mdi:pause",
                "state_topic": status,
                "value_template": "{{ 'ON' if value_json.paused else 'OFF' }}",
                "command_topic": self.topics.pause(sensor),
            },
        }

    def _config_topic(self, component: str, object_id: str) -> str:
        return f"{self.prefix}/{component}/{identifier(self.topics.node)}/{object_id}/config"
