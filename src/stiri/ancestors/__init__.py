"""Ancestral sequences, substitution lists and polarised SNPs, in reference coordinates.

`fitting` estimates a `TreeModel` for the whole tree, and `posteriors` prunes it at any reference
positions. `reconstruction` and `polarisation` divide their work into *pieces*, which are
independent and have a fixed order, so that results do not depend on how jobs share them.

Terms:
    state: 16 x left + 4 x middle + right, for three adjacent bases of one node.
    window code: 25 x left + 5 x middle + right, for what one species shows at a reference position
        and beside it. A base is `ABSENT` if it is missing, or is not adjacent in that species.
    observation: `leaf << CODE_BITS | window code`, or `NO_OBSERVATION`.
    pattern: The observations that are used at one position.
"""
