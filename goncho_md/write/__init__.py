"""The one gate that every write goes through."""
