"""DICOM, through pydicom."""
