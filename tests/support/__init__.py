"""What tests share: repositories, the fake GitHub, the Action's runner and fixtures."""
