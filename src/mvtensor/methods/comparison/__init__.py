"""The methods that the two papers compare with, and two more that readers expect.

Samples are in rows, so each formula is the transpose of its paper's. The numbered steps are those
of the method's docstring. docs/comparison-methods.md lists which choices are ours.
"""
