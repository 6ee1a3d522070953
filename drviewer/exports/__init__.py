"""What leaves the program: tables, reports, images and DICOM objects."""
