"""Presentation of tables. Nothing here knows a model."""
