"""The default Python sandbox, and stand-ins for the modules that it lacks."""
