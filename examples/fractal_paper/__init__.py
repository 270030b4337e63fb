"""The parts of reproduce_fractal_paper.py."""
