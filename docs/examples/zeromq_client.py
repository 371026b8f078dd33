"""Print each gesture. Needs pyzmq. Usage: python zeromq_client.py [ADDRESS]"""

import json
import sys
import time

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1] if sys.argv[1:] else "tcp://127.0.0.1:5556")
socket.subscribe("gesture/")  # or "gesture/desk/tap_in/" for just one
socket.subscribe("status/")  # it comes every second, and keeps `start_s` right

run, start_s = None, 0.0
while True:
    topic, payload = socket.recv_multipart()
    event = json.loads(payload)
    # Messages queue up while a subscriber is busy: don't act on old ones. The promptest message shows when
    # the daemon started by our own clock, so the two clocks need not agree. They may even drift a little.
    seems_s = time.monotonic() - event["uptime_s"]
    run, start_s = event["run"], min(start_s + 0.001, seems_s) if event["run"] == run else seems_s
    if topic.startswith(b"gesture/") and seems_s - start_s < 2:
        print(event["sensor"], event["gesture"], flush=True)
