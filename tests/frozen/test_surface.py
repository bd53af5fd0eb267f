from surface import RECORD, lines


def test_the_public_surface_is_the_recorded_one():
    recorded, found = set(RECORD.read_text().splitlines()), set(lines())
    assert not recorded - found, "Programs rely on these. Only optional arguments may be added."
    assert not found - recorded, "To support these for good, run python tests/frozen/surface.py."
