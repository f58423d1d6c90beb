"""The votes half: the consensus model on the shared rails."""
