"""Real Home Assistant with MQTT and automations, and no web server. Runs in Home Assistant's own Python.

Arguments: its folder, the broker's port, and a file of automations. Each line of input is a JSON request,
and is answered by one line that tells what Home Assistant has seen.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, const, core, loader
from homeassistant.components import device_automation
from homeassistant.helpers import device_registry, trigger
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml

seen = {"version": const.__version__, "toggles": 0, "device_triggers": [], "unguarded": 0, "events": []}
attached = set()


async def start(folder, port, automations):
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    # MQTT depends on these two; claiming that they are loaded keeps the web server off.
    hass.config.components.update({"http", "file_upload"})

    hass.services.async_register("light", "toggle", counter("toggles"))
    assert await async_setup_component(hass, "automation", {"automation": load_yaml(automations)})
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


async def main(folder, port, automations):
    hass = await start(Path(folder), int(port), automations)
    while line := await asyncio.to_thread(sys.stdin.readline):
        request = json.loads(line)
        if "watch" in request:
            await watch_entity(hass, request["watch"])
        if "switch" in request:
            await hass.services.async_call(
                "switch", request["action"], {"entity_id": request["switch"]}, True
            )
        offered = await offered_triggers(hass)
        states = {
            each.entity_id: {**each.attributes, "state": each.state} for each in hass.states.async_all()
        }
        print(json.dumps(seen | {"offered": offered, "states": states}, default=str), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(main(*sys.argv[1:]))
