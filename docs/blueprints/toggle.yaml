blueprint:
  name: "radard: a gesture toggles something"
  description: Toggles lights, switches or fans once for each gesture, and never because of a restart.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    sensor:
      name: The sensor's Gesture entity
      selector:
        entity:
          filter:
            integration: mqtt
            domain: event
    gesture:
      name: Gesture
      description: Its name, such as tap_in.
      selector:
        text:
    target:
      name: What to toggle
      selector:
        target:

variables:
  gesture: !input gesture
triggers:
  - trigger: state
    entity_id: !input sensor
    # Without these two, a restart would repeat the last gesture.
    not_from: [unavailable]
    not_to: [unavailable, unknown]
conditions:
  - "{{ trigger.from_state is not none and trigger.to_state is not none }}"
  - "{{ trigger.to_state.attributes.event_type == gesture | string | trim }}"
actions:
  - action: homeassistant.toggle
    target: !input target
mode: queued
