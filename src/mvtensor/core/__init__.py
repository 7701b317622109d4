"""Views and annotations, row blocks and their engines, errors and progress."""
