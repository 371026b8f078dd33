"""One sensor in the daemon: `source` reads its device, and `sensor` recognises what comes."""
