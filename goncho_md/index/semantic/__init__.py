"""Vectors and the models behind them. Only `hub` can be imported without the `semantic` extra."""
