"""The playbooks, roles and prompts that ship with hive, installed as `hive.playbooks`."""
