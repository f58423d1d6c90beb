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
    branch_strength: float = 10.0
    set_strength: float = 10.0
    hit: float = 0.7
    swap: float = 0.3
    kin_swap: float = 0.5
    invent: float = 0.1
    first_label: float = 0.8
    second_label: float = 0.2
    further_label: float = 0.2
    taxon_cut: float = 0.5
    number_strength: float = 5.0
    offset_strength: float = 5.0
    band_strength: float = 20.0
    exact: float = 0.5
    slip: float = 0.05
    slip_width: float = 5.0
    gross_error: float = 0.0
    tolerance: float = 0.1
