from surface import RECORD, extends, lines


def test_the_public_surface_is_the_recorded_one():
    recorded, found = set(RECORD.read_text().splitlines()), set(lines())
    lost = {old for old in recorded - found if not any(extends(new, old) for new in found)}
    assert not lost, "Programs rely on these. Only optional arguments may be added."
    assert not found - recorded, "To support these for good, run python tests/frozen/surface.py."


def test_only_optional_arguments_extend_a_signature():
    old = "name f(a, b=..., *, c=...)"
    assert extends("name f(a, b=..., d=..., *, e=..., c=...)", old)
    for new in ("a, b=...", "a, d=..., b=..., *, c=...", "a, b, *, c=...", "a, b=..., *, c=..., d"):
        assert not extends(f"name f({new})", old)
