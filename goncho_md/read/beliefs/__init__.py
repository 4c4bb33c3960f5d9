"""What is still believed: repeats, conflicts, dead ends, vouches and withdrawn facts."""
