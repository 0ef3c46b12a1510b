"""Images, arrays, options and the calls into the library, which all else builds on."""
