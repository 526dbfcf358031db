"""Schemes that assign rows to training and testing.

People keep and cite splits, so a seed must give the same one in every release. docs/splitting.md states the method,
and golden tests pin it. Only integer arithmetic decides where a row goes.
"""
