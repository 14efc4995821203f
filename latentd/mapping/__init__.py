"""Turns OSC and MIDI messages into events."""
