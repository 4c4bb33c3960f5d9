"""How fast goncho-md is, beside floors and peers measured in the same run."""
