"""Algorithms on integer arrays, compiled by Numba. Importing this package does not import Numba."""
