"""The voxwarp command."""

import sys

# The package's own, as a wheel installs it, so that it is the build that the calls time.
VOXWARP = sys.executable, "-Pm", "voxwarp"
