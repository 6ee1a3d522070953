"""From a file to a photograph, its field of view and its retina frame."""
