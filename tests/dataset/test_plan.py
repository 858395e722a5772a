"""The records that the planning job leaves for later jobs."""

import json

from stiri.dataset.plan import PlanMetadata
from stiri.statistics.records import ClassDescription, ClassOverlap


def test_plan_metadata_survives_json():
    expected = PlanMetadata(
        classes=[
            ClassDescription("rate_1", "covariate", 70, (0.1, 0.2, 0.4), "rate"),
            ClassDescription(
                "islands", "regions", 30, caveat="Biased.", selection_bias=(0.1, 0, 0)
            ),
        ],
        overlaps=[ClassOverlap("rate_1", "islands", 20, 5)],
        warnings=["Few sites."],
        is_simulated=True,
        tile_size=5000,
    )
    assert PlanMetadata.from_json(json.loads(json.dumps(expected.to_json()))) == expected
