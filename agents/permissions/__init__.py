"""The rules that say what a shell command would do, before it runs."""

from agents.permissions.assessment import Assessment, assess, changes_git

__all__ = ["Assessment", "assess", "changes_git"]
