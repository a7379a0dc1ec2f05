"""Alembic's scripts. Revisions are numbered from 1."""
