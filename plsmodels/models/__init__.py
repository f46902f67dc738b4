"""The four calls and their fit objects: wiring and labels."""
