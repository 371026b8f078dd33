"""Gestures and health over MQTT, in the form that Home Assistant discovers."""
