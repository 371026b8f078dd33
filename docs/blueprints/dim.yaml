blueprint:
  name: "radard: the dial dims a light"
  description: Moving the hand toward the sensor makes the light brighter. The sensor needs a dial_gesture.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    dial:
      name: The sensor's Dial entity
      selector:
        entity:
          filter:
            integration: mqtt
            domain: sensor
    light:
      name: Light
      description: For several lights, choose a light group.
      selector:
        entity:
          filter:
            domain: light
    range_cm:
      name: Travel from dark to full brightness
      default: 20
      selector:
        number:
          min: 2
          max: 50
          unit_of_measurement: cm

variables:
  dial: !input dial
  light: !input light
  range_cm: !input range_cm
triggers:
  - trigger: state
    entity_id: !input dial
    attribute: started
conditions:
  # A restart brings the last value back, and that must not dim the light again.
  - "{{ trigger.from_state is not none and trigger.from_state.state != 'unavailable' }}"
  - "{{ has_value(dial) }}"
actions:
  - variables:
      before: "{{ (state_attr(light, 'brightness') or 0) / 2.55 }}"
  - repeat:
      while: "{{ has_value(dial) }}"
      sequence:
        - variables:
            travel: "{{ states(dial) | float(0) }}"
        - if: "{{ travel != 0 or not repeat.first }}"
          then:
            - action: light.turn_on
              continue_on_error: true
              target:
                entity_id: !input light
              data:
                # A light that was on stays on, however far the hand goes.
                brightness_pct: >-
                  {{ [[before + 100 * travel / range_cm, 100] | min, 1 if before else 0] | max | round }}
                transition: 0.2
        # A slow light skips to the newest value, so it never falls behind the hand.
        - wait_template: "{{ states(dial) | float(none) != travel or not state_attr(dial, 'dialling') }}"
          timeout: 5
        - if: "{{ states(dial) | float(none) == travel }}"
          then:
            - stop: The dial has stopped.
mode: restart
