"""The shipped configs, installed as `qglight.configs`."""
