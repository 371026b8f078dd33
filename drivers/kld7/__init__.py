"""RFbeam's K-LD7, a 24 GHz Doppler module that hands over its samples a frame at a time."""
