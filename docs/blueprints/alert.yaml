blueprint:
  name: "radard: tell me when the sensor stops working"
  description: Fires when the sensor has a fault, and also when the daemon, its box or the broker is gone.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    problem:
      name: The sensor's Problem entity
      selector:
        entity:
          filter:
            integration: mqtt
            domain: binary_sensor
            device_class: problem
    wait_s:
      name: Wait
      description: Trouble that is over sooner, such as a restart, gives no alert.
      default: 60
      selector:
        number:
          min: 1
          max: 3600
          unit_of_measurement: s
    alert:
      name: Also do this
      description: Such as a notification to a phone. The variable `message` says what is wrong.
      default: []
      selector:
        action:
    recovery:
      name: Do this when it works again
      default: []
      selector:
        action:

variables:
  problem: !input problem
triggers:
  - trigger: state
    entity_id: !input problem
  # The daemon may have died while Home Assistant was down, or before this automation was made.
  - trigger: homeassistant
    event: start
  - trigger: time_pattern
    minutes: /5
conditions:
  - "{{ not is_state(problem, 'off') }}"
actions:
  - wait_template: "{{ is_state(problem, 'off') }}"
    timeout:
      seconds: !input wait_s
  - condition: template
    value_template: "{{ not wait.completed }}"
  - variables:
      message: >-
        {{ device_attr(problem, 'name_by_user') or device_attr(problem, 'name') or problem }} has stopped working:
        {{ state_attr(problem, 'problem') or 'radard is not running, or cannot reach the broker' }}.
  - action: persistent_notification.create
    data:
      notification_id: "radard {{ problem }}"
      title: radard
      message: "{{ message }}"
  - sequence: !input alert
    continue_on_error: true
  - wait_template: "{{ is_state(problem, 'off') }}"
  - action: persistent_notification.dismiss
    data:
      notification_id: "radard {{ problem }}"
  - sequence: !input recovery
# One alert for each spell of trouble.
mode: single
max_exceeded: silent
