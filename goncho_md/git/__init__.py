"""Every call of git, for vaults and projects alike."""
