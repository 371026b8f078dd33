- alias: A tap toggles the kitchen lamp
  triggers:
    - trigger: state
      entity_id: event.kitchen_desk_gesture
      # Without these two, a restart would repeat the last gesture.
      not_from: [unavailable]
      not_to: [unavailable, unknown]
  conditions:
    - "{{ trigger.to_state.attributes.event_type == 'tap_in' }}"
  actions:
    - action: light.toggle
      target:
        entity_id: light.kitchen
  # The default mode would ignore a tap that comes while the last one is still being carried out.
  mode: queued
