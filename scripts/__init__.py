"""Set-up and builds. No part of the package."""
