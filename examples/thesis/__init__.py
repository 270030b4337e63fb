"""The parts of reproduce_thesis.py."""
