"""Real Home Assistant with MQTT and two lights, and no web server. Runs in Home Assistant's own Python.

Arguments: its folder, the broker's port, a file of automations and a folder of blueprints. Each line of input
is a JSON request, and is answered by one line that tells what Home Assistant has seen.
"""

import asyncio
import json
import logging
import sys
from contextlib import suppress
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, const, core, loader
from homeassistant.components import blueprint, device_automation, light, persistent_notification
from homeassistant.components.automation.helpers import async_get_blueprints
from homeassistant.helpers import area_registry, device_registry, trigger
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml

seen = {"version": const.__version__, "toggles": 0, "device_triggers": [], "unguarded": 0, "events": []}
seen |= {"brightnesses": [], "notifications": [], "told": []}
attached = set()
AUTOMATIONS = {
    "toggle": {
        "sensor": "event.hall_wall_gesture",
        "gesture": "double_tap",
        "target": {"entity_id": "light.porch"},
    },
    "dim": {"dial": "sensor.hall_wall_dial", "light": "light.kitchen"},
    "alert": {
        "problem": "binary_sensor.hall_wall_problem",
        "wait_s": 3,
        "alert": [{"action": "notify.phone", "data": {"message": "{{ message }}"}}],
        "recovery": [{"action": "notify.phone", "data": {"message": "it works again"}}],
    },
}


class Light(light.LightEntity):
    _attr_should_poll = _attr_is_on = False
    _attr_color_mode = light.ColorMode.BRIGHTNESS
    _attr_supported_color_modes = frozenset([light.ColorMode.BRIGHTNESS])

    def __init__(self, name):
        self._attr_name = name

    async def async_toggle(self, **_):
        seen["toggles"] += 1

    async def async_turn_on(self, brightness=255, **_):
        # As slow as a lamp on a radio network.
        await asyncio.sleep(0.15)
        self._attr_is_on, self._attr_brightness = True, brightness
        seen["brightnesses"].append(brightness)
        self.async_write_ha_state()


async def start(folder, port, automations, blueprints):
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    # MQTT depends on these two; claiming that they are loaded keeps the web server off.
    hass.config.components.update({"http", "file_upload"})

    for component in ("homeassistant", "persistent_notification", "light"):
        assert await async_setup_component(hass, component, {})
    await hass.data[light.DATA_COMPONENT].async_add_entities([Light("kitchen"), Light("porch")])
    hass.services.async_register("notify", "phone", lambda call: seen["told"].append(call.data["message"]))
    automations = list(load_yaml(automations))
    for name, inputs in AUTOMATIONS.items():
        # What the dialog "Import blueprint" does.
        content = load_yaml(blueprints / f"{name}.yaml")
        imported = blueprint.Blueprint(
            content, expected_domain="automation", schema=blueprint.BLUEPRINT_SCHEMA
        )
        with suppress(blueprint.errors.FileAlreadyExists):
            await async_get_blueprints(hass).async_add_blueprint(imported, f"radard/{name}.yaml")
        use = {"path": f"radard/{name}.yaml", "input": inputs}
        automations.append({"alias": name, "use_blueprint": use, "initial_state": False})
    assert await async_setup_component(hass, "automation", {"automation": automations})
    if hass.config_entries.async_entries("mqtt"):
        assert await async_setup_component(hass, "mqtt", {})
    else:
        await add_broker(hass, port)
    await hass.async_start()
    return hass


async def add_broker(hass, port):
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    answers = {"broker": "127.0.0.1", "port": port}
    if "other_settings" in form["data_schema"].schema:
        answers["other_settings"] = {"transport": "tcp", "set_ca_cert": "off", "set_client_cert": False}
    outcome = await hass.config_entries.flow.async_configure(form["flow_id"], answers)
    assert outcome["type"] == "create_entry", outcome


def counter(key):
    async def count(*_, **__):
        seen[key] += 1

    return count


async def attach(hass, config, action):
    configs = await trigger.async_validate_trigger_config(hass, [config])
    assert await trigger.async_initialize_triggers(
        hass, configs, action, "check", "check", lambda *_, **__: None
    )


async def offered_triggers(hass):
    """The gestures that the automation editor would list, each now attached to a tally."""
    [entry] = hass.config_entries.async_entries("mqtt")
    devices = device_registry.async_entries_for_config_entry(device_registry.async_get(hass), entry.entry_id)
    kind = device_automation.DeviceAutomationType.TRIGGER
    by_device = await device_automation.async_get_device_automations(
        hass, kind, [each.id for each in devices]
    )
    offered = [each for triggers in by_device.values() for each in triggers if each["domain"] == "mqtt"]
    for each in offered:
        if (each["device_id"], each["subtype"]) not in attached:
            attached.add((each["device_id"], each["subtype"]))

            async def tally(*_, gesture=each["subtype"], **__):
                seen["device_triggers"].append(gesture)

            keys = ("platform", "domain", "device_id", "type", "subtype")
            await attach(hass, {key: each[key] for key in keys}, tally)
    return sorted(each["subtype"] for each in offered)


async def watch_entity(hass, entity_id):
    async def note(variables, *_, **__):
        seen["events"].append(variables["trigger"]["to_state"].attributes["event_type"])

    change = {"platform": "state", "entity_id": entity_id}
    await attach(hass, change, counter("unguarded"))
    await attach(hass, change | {"not_from": "unavailable", "not_to": ["unavailable", "unknown"]}, note)


async def main(folder, port, automations, blueprints):
    hass = await start(Path(folder), int(port), automations, Path(blueprints))
    while line := await asyncio.to_thread(sys.stdin.readline):
        request = json.loads(line)
        if "watch" in request:
            await watch_entity(hass, request["watch"])
        if "action" in request:
            await hass.services.async_call(*request.pop("action").split("."), request, True)
        if "area" in request:
            area = area_registry.async_get(hass).async_get_or_create(request["area"])
            devices = device_registry.async_get(hass)
            [entry] = hass.config_entries.async_entries("mqtt")
            for device in device_registry.async_entries_for_config_entry(devices, entry.entry_id):
                devices.async_update_device(device.id, area_id=area.id)
        seen["notifications"] = list(hass.data.get(persistent_notification.DOMAIN, {}))
        offered = await offered_triggers(hass)
        states = {
            each.entity_id: {**each.attributes, "state": each.state} for each in hass.states.async_all()
        }
        print(json.dumps(seen | {"offered": offered, "states": states}, default=str), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(main(*sys.argv[1:]))
