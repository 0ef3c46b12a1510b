"""The operations, each from its arguments to a job."""
