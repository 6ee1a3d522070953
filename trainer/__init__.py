"""Train, calibrate and evaluate DR Viewer's models from annotated folders."""
