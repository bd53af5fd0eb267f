"""Environments behind a server: the `remote` client, and `workbench serve`."""
