import numpy as np
import pytest

from latentd import UserError
from latentd.model.pad import Pad


def test_place_undoes_locate_at_known_sounds(model):
    pad = model.pad
    for point, label in zip(pad.points, pad.labels, strict=True):
        z, region = pad.locate(point, snap=1)
        position, found = pad.place(z)
        assert region == found == label
        assert position == pytest.approx(point, abs=1e-3)


def test_without_snap_the_map_has_no_jump(model):
    line = np.array([model.pad.locate((x, 0.4), snap=0)[0] for x in np.linspace(0, 1, 2001)])
    assert np.abs(np.diff(line, axis=0)).max() < 0.02


@pytest.fixture
def two_sounds():
    points, latents = np.array([[0.25, 0.5], [0.75, 0.5]]), np.array([[-1.0, 0, 0], [1, 0, 0.5]])
    return Pad(points, latents, np.array([0, 1]), np.zeros(2), np.array([4.0, 4, 2]), ("Am", "AM"))


def test_a_region_holds_on_just_past_its_border(two_sounds):
    regions = [two_sounds.locate((x, 0.5, 0.5), 1, stay_in=0)[1] for x in (0.49, 0.51, 0.53)]
    assert regions == [0, 0, 1]
    assert two_sounds.locate((0.51, 0.5, 0.5), 1)[1] == 1


def test_later_axes_lead_away_from_the_known_sound_and_back(two_sounds):
    z, _ = two_sounds.locate((0.75, 0.5, 0.75), snap=1)
    assert z == pytest.approx([1, 0, 1])
    assert two_sounds.place(z)[0] == pytest.approx([0.75, 0.5, 0.75], abs=0.01)


def test_letter_case_counts_only_where_it_must(model, two_sounds):
    assert model.pad.regions[model.pad.find_region(" am2")] == "Am2"
    assert two_sounds.find_region("AM") == 1
    assert two_sounds.find_region("am") == 0
    with pytest.raises(UserError, match="did you mean Bdim"):
        model.pad.find_region("Bdum")
