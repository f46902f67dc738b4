"""Splits, permutations and bootstraps of any recipe, whatever its outcome."""
