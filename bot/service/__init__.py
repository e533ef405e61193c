"""Running unattended: polling for `mirror watch`, and the set-up of a CI runner."""
