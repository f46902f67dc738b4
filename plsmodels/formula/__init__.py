"""From a formula and a table to arrays, labels and a blueprint for new rows."""

from .blueprint import Blueprint, Rows
from .builder import build
from .design import Design

__all__ = ["Blueprint", "Design", "Rows", "build"]
