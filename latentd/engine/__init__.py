"""Events in, a block of audio out. Knows no device, socket or clock."""
