"""The roles (api, worker, rematch), and running any of them in one process."""
