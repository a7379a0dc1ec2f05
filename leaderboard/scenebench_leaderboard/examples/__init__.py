"""From a run's scores down to one scan or image."""
