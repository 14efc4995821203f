"""What passes between the control process and the audio process."""
