"""Print each gesture. Needs pyzmq. Usage: python zeromq_client.py [ADDRESS]"""

import json
import sys
from datetime import UTC, datetime

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1] if sys.argv[1:] else "tcp://127.0.0.1:5556")
socket.subscribe("gesture/")  # or "gesture/desk/tap_in/" for just one

while True:
    _topic, payload = socket.recv_multipart()
    event = json.loads(payload)
    # Messages queue up while a subscriber is busy: don't act on old ones.
    if (datetime.now(UTC) - datetime.fromisoformat(event["time"])).total_seconds() < 2:
        print(event["sensor"], event["gesture"], flush=True)
