"""The web console and the API's docs: static files, and the routes that serve them."""
