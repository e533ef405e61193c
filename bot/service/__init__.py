"""Running unattended: the idle check, `mirror watch`, keeping up with open pull requests, and CI runners."""
