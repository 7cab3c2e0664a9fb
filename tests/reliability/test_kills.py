from random import Random

import pytest

from tests.support.kills import SCENES, trial


@pytest.mark.parametrize("scene", SCENES)
def test_a_kill_at_a_random_point_loses_and_repeats_nothing(tmp_path, scene):
    points = trial(tmp_path / "whole", scene)
    for point in Random(scene).sample(range(1, points * 9 // 10), 3):
        assert trial(tmp_path / str(point), scene, point)
