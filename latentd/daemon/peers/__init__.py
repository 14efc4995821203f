"""The instruments and programs that the control process talks to."""
