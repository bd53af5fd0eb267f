"""What a map's objects, templates and odd layers become."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiled_project import TILES, Cave, level, tile_layer, write_project

from workbench import UserError
from workbench_olgen import Tile, read_level, write_level
from workbench_olgen.formats.examples import survey_examples
from workbench_olgen.formats.tiled.xml_form import from_xml, to_xml

KINDS = [{"id": 0, "type": "ground"}, {"id": 1, "type": "goomba"}]
SET = {"firstgid": 1, "name": "set", "tilewidth": 16, "tileheight": 16, "tiles": KINDS}


def outline(*corners):
    return [{"x": x, "y": y} for x, y in corners]


def rows(objects, legend=None, name="things", layers=(), **changes):
    """The bottom three rows of a map of 6 x 3 cells."""
    layers = [*layers, {"type": "objectgroup", "name": name, "objects": objects}]
    size = {"width": 6, "height": 3, "tilewidth": 16, "tileheight": 16}
    Path("a.tmj").write_text(json.dumps(size | {"tilesets": [SET], "layers": layers} | changes))
    return " ".join(row.tobytes().decode() for row in read_level("a.tmj", legend)[-3:])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"y": 32, "polygon": outline((0, 0), (96, 0), (96, 16), (0, 16))}, "------ ------ XXXXXX"),
        ({"y": 48, "polygon": outline((0, 0), (96, 0), (96, -48))}, "-----X ---XXX -XXXXX"),
        ({"x": 16, "y": 32, "polyline": outline((0, 0), (64, 0))}, "------ ------ -XXXX-"),
        ({"x": 15, "y": 17, "width": 50, "height": 30}, "------ -XXX-- -XXX--"),
        ({"x": 16, "y": 16, "width": 48, "height": 3}, "------ -XXX-- ------"),
        ({"x": -50, "y": 32, "width": 900, "height": 900}, "------ ------ XXXXXX"),
        ({"x": 32, "width": 48, "height": 16, "rotation": 90}, "-X---- -X---- -X----"),
        ({"width": 96, "height": 48, "ellipse": True}, "-XXXX- XXXXXX -XXXX-"),
        ({"gid": 1, "x": 16, "y": 48, "width": 64, "height": 32}, "------ -XXXX- -XXXX-"),
        ({"gid": 2, "type": "", "y": 48, "width": 48, "height": 48}, "------ ------ -g----"),
        ({"type": "coin", "x": 16, "width": 64, "height": 16}, "-oooo- ------ ------"),
    ],
)
def test_an_object_takes_its_cells(fields, expected):
    assert rows([{"type": "ground"} | fields]) == expected


def test_a_large_tile_in_a_layer_takes_its_cells():
    layer = tile_layer("a", [[0] * 6, [0] * 6, [0, 1, 0, 0, 0, 0]])
    large = SET | {"tilewidth": 48, "tileheight": 32}
    assert rows([], layers=[layer], tilesets=[large]) == "------ -XXX-- -XXX--"


def test_a_point_on_the_floor_stands_on_it():
    floor = {"type": "ground", "y": 32, "width": 96, "height": 16}
    assert rows([{"type": "start", "x": 20, "y": 32}, floor]) == "------ -M---- XXXXXX"


def test_shapes_with_no_class_are_known_by_their_layer_or_else_named(caplog):
    boxes = [{"x": 32 * n, "y": 16, "width": 16, "height": 16} for n in range(3)]
    assert rows(boxes, {"Goombas": "goomba"}, "Goombas") == "------ g-g-g- ------"
    assert not caplog.text
    assert rows(boxes, None, "Goombas") == "------ ------ ------"
    assert "an object on the layer 'Goombas' (3 times)" in caplog.text


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"type": "trigger"}, "an object of class 'trigger' on the layer 'things'"),
        ({"text": {"text": "Hi"}}, "a text on the layer 'things'"),
        ({"type": "coin", "visible": False}, "a hidden object"),
        ({"type": "coin", "x": 500}, "'coin' on the layer 'things' outside the map"),
        ({"type": "coin", "x": 8, "y": 8}, "'X' in the same cell as 'o'"),
    ],
)
def test_what_a_level_leaves_out_is_named(fields, phrase, caplog):
    hidden = tile_layer("draft", np.ones((3, 6), int)) | {"visible": False}
    rows(
        [{"type": "ground", "x": 8, "y": 8}, fields],
        layers=[hidden, {"type": "imagelayer", "name": "sky", "image": "a.png"}],
    )
    assert phrase in caplog.text
    assert "Not used, from a.tmj: the image layer 'sky'; the hidden layer 'draft'" in caplog.text


@pytest.mark.parametrize("name", ["foe.tx", "foe.tj"])
def test_objects_take_their_fields_from_templates(name):
    Path("parts").mkdir()
    Path("set.tsj").write_text(json.dumps(SET))
    Path("parts/foe.tx").write_text(
        '<template><tileset firstgid="1" source="../set.tsj"/>'
        '<object gid="2" width="16" height="16"/></template>'
    )
    Path("parts/foe.tj").write_text(
        json.dumps(from_xml(Path("parts/foe.tx").read_bytes(), "template", ""))
    )
    foe = {"template": f"parts/{name}", "y": 32}
    tilesets = [{"firstgid": 1, "name": "other"}, {"firstgid": 40, "source": "set.tsj"}]
    assert (
        rows([foe, foe | {"x": 32, "type": "spiky"}], tilesets=tilesets) == "------ g-y--- ------"
    )


def test_json_from_before_tiled_1_2_is_read():
    old = {"firstgid": 1, "tiles": {"0": {"type": "ground"}}, "properties": {}}
    old["tileproperties"] = {"1": {"character": "o"}}
    layer = tile_layer("a", [[0] * 6, [2] * 6, [1] * 6]) | {"properties": {"a": "b"}}
    assert rows([], layers=[layer], tilesets=[old]) == "------ oooooo XXXXXX"


def test_properties_of_every_type_go_through_xml():
    members = '<property name="tint" type="color" value="#ff102030"/>'
    text = (
        '<tileset name="a"><properties><property name="text">one\ntwo</property>'
        '<property name="on" type="bool" value="true"/><property name="n" type="int" value="3"/>'
        f'<property name="c" type="class" propertytype="C"><properties>{members}</properties>'
        "</property></properties></tileset>"
    )
    node = from_xml(text.encode(), "tileset", "a")
    values = [each["value"] for each in node["properties"]]
    assert values == ["one\ntwo", True, 3, {"tint": "#ff102030"}]
    assert from_xml(to_xml(node, "tileset"), "tileset", "a") == node


def test_a_survey_gives_the_few_symbols_that_a_game_must_list():
    write_project()
    survey = survey_examples("project/maps")
    assert survey.symbols.keys() == {tile.symbol for tile in TILES}
    assert survey.symbols["Ground"].is_layer
    assert (survey.symbols["bat"].count, survey.symbols["bat"].properties) == (4, {"speed": 1.5})
    assert np.array_equal(
        (survey.levels[0].symbols == "Ground")[:, 2:], (level(0) == ord("G"))[:, 2:]
    )


@pytest.mark.parametrize("symbol", ["1-16", "cave:0-15", "solid", "has_collision", "Ground/*"])
def test_ground_may_be_listed_in_many_ways(symbol):
    told = {"properties": [{"name": "solid", "type": "bool", "value": True}]}
    told["objectgroup"] = {"objects": [{"id": 1, "width": 8, "height": 8}]}
    write_project(tiles=[{"id": number} | told for number in range(16)])
    game = Cave(tiles=[TILES[0], Tile(symbol, "solid"), *TILES[2:]])
    assert np.array_equal(game.alphabet.having("solid")[game.corpus[0].grid], level(0) == ord("G"))


def test_an_unlisted_tile_is_named_with_its_place_and_the_remedy():
    write_project()
    message = (
        r"0\.tmx, layer 'Coins', x 11, y 1: tile 19 of the tileset 'cave' .* List 'Coins'.*'bat'"
    )
    with pytest.raises(UserError, match=message):
        Cave(tiles=[each for each in TILES if each.symbol not in ("Coins", "bat")])


def leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if key != "data":
            yield node, key
            if isinstance(value, dict | list):
                yield from leaves(value)


@pytest.mark.slow
@given(st.integers(0, 10**4), st.sampled_from([0, -1, 1.5, 10**8, 1e300, "", "x", None, [], {}]))
def test_an_example_with_any_field_changed_is_learned_from_or_refused(place, value):
    write_project(".tmj", "", levels=[level(0)])
    map_ = json.loads(Path("project/maps/0.tmj").read_text())
    node, key = (places := list(leaves(map_)))[place % len(places)]
    node[key] = value
    Path("project/maps/0.tmj").write_text(json.dumps(map_))
    try:
        game = Cave()
    except UserError:
        return
    write_level(level(5), "a.tmx", game)
    assert game.draw(level(5)).width
    assert read_level("a.tmx", game=game).shape == (10, 48)
