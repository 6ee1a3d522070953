"""The window: worklist, canvas, panels and workers."""
