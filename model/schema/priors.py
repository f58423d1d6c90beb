"""What the model believes before it has seen a vote, and how much evidence changes its mind."""

import msgspec


class Priors(msgspec.Struct, frozen=True, kw_only=True):
    ignorance: float = 0.4
    crowd_strength: float = 10.0
    expert_skill: float = 0.95
    expert_strength: float = 50.0
    skill_strength: float = 4.0
    class_strength: float = 100.0
    row_strength: float = 4.0
    error_strength: float = 100.0
    pattern_strength: float = 10.0
    habit_strength: float = 4.0
    vote_share: float = 0.2
    least_share: float = 0.07
    confident: float = 0.9
    least_lead: float = 1.5
    most_support: float = 5
    support_to_open: float = 8
    least_votes_won: float = 0.25
    support_to_overturn: float = 30
    items_to_open: float = 20
    young_votes: float = 32_768
    revisit_tolerance: float = 0.005
