"""Embeddings of pictures, for `crowdtally embed`. This needs the optional extra `embed`."""
