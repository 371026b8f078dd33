"""Print each gesture from every room. Needs paho-mqtt 2. Usage: python mqtt_client.py HOST [PORT]"""

import json
import sys

import paho.mqtt.client as mqtt


def on_connect(client, _userdata, _flags, reason, _properties):
    if reason.is_failure:
        sys.exit(f"the broker refused: {reason}")
    # Subscribing here renews the subscription after each reconnection.
    client.subscribe("radard/+/+/gesture/+")


def on_message(_client, _userdata, message):
    event = json.loads(message.payload)
    print(event["sensor"], event["gesture"], flush=True)


client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
client.on_connect, client.on_message = on_connect, on_message
# If the broker wants a login: client.username_pw_set("name", "password")
client.connect(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1883)
client.loop_forever()
