"""Keeping the index and git in step with files that people edit."""
