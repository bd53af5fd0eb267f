"""What we use of a Tiled map. Its XML is turned into the shape of its JSON, and that is checked."""

from typing import Any, TypeVar
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from workbench import UserError
from workbench_olgen.formats.rows import MAX_ROWS, check_count
from workbench_olgen.formats.source import as_json

MAX_MAP_BYTES = 16 << 20
MAX_PARTS = 200_000  # XML tags or JSON objects, each of which costs far more than its bytes
_LAYER_TAGS = ("layer", "objectgroup", "group")


class _Part(BaseModel):
    """A part of a map, with the fields that we do not use left out."""

    model_config = ConfigDict(allow_inf_nan=False)


class Property(_Part):
    """A custom property."""

    name: str
    value: Any = None


class _Classed(_Part):
    """A part with a class, which Tiled 1.9 saves as `class` and other versions as `type`."""

    kind: str = Field("", validation_alias=AliasChoices("class", "type"))


class TileData(_Classed):
    """What a tileset says of one of its tiles."""

    id: int
    properties: list[Property] = []


class Tileset(_Part):
    """A tileset, or with `source` a reference to a file that holds one."""

    firstgid: int = 1
    source: str = ""
    name: str = ""
    image: str = ""
    objectalignment: str = "unspecified"
    tiles: list[TileData] = []


class Chunk(_Part):
    """A rectangle of tiles' global IDs: a list, or text in its layer's encoding."""

    x: int = 0
    y: int = 0
    width: int = Field(0, ge=0, lt=2**31)
    height: int = Field(0, ge=0, lt=2**31)
    data: Any = None


class MapObject(_Classed):
    """An object of an object layer, placed in pixels."""

    id: int = 0
    gid: int = Field(0, ge=0, lt=2**32)
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    rotation: float = 0
    visible: bool = True
    template: str = ""


class Layer(Chunk):
    """A layer of tiles or objects, or a group of layers."""

    name: str = ""
    visible: bool = True
    offsetx: float = 0
    offsety: float = 0
    encoding: str = "csv"
    compression: str = ""
    chunks: list[Chunk] = []
    objects: list[MapObject] = []
    layers: list["Layer"] = []


class Map(_Part):
    """A map, with its layers from the bottom up."""

    orientation: str = "orthogonal"
    infinite: bool = False
    width: int = Field(ge=0)
    height: int = Field(ge=0)
    tilewidth: int = Field(gt=0, lt=2**31)
    tileheight: int = Field(gt=0, lt=2**31)
    tilesets: list[Tileset] = []
    layers: list[Layer]


Part = TypeVar("Part", bound=_Part)


def checked(model: type[Part], document: Any, source: str) -> Part:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"][:12])) or "the top"
        raise UserError(
            f"{source} is not a valid Tiled {model.__name__.lower()}. At {place}: {first['msg']}."
        ) from error


def from_json(data: bytes, source: str) -> Any:
    check_count(data.count(b"{"), MAX_PARTS, "JSON objects", source)
    check_count(data.count(b"["), MAX_ROWS, "JSON lists", source)
    return as_json(data, source)


def from_xml(data: bytes, root_tag: str, source: str) -> dict[str, Any]:
    """A `map` or a `tileset`, as Tiled would save it in JSON."""
    check_count(data.count(b"<"), MAX_PARTS, "XML tags", source)
    root = _parse_xml(data, source)
    if root.tag != root_tag:
        raise UserError(f"{source} is not a Tiled {root_tag}: it starts with <{root.tag:.40}>.")
    if root_tag == "tileset":
        return _tileset(root)
    try:
        layers = _layers(root)
    except RecursionError as error:
        raise UserError(f"{source} has its groups nested too deeply.") from error
    return root.attrib | {
        "tilesets": list(map(_tileset, root.findall("tileset"))),
        "layers": layers,
    }


def _parse_xml(data: bytes, source: str) -> Element:
    parser, builder = expat.ParserCreate(), TreeBuilder()

    def refuse_entity(*_: object) -> None:
        line = parser.CurrentLineNumber
        raise UserError(f"{source}, line {line}: XML entities are not read. Tiled writes none.")

    parser.EntityDeclHandler = refuse_entity
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise UserError(f"{source} is not valid XML: {error}.") from error
    return builder.close()


def _tileset(element: Element) -> dict[str, Any]:
    tiles = [
        tile.attrib | {"properties": [each.attrib for each in tile.findall("properties/property")]}
        for tile in element.findall("tile")
    ]
    image = next((each.get("source", "") for each in element.findall("image")), "")
    return element.attrib | {"tiles": tiles, "image": image}


def _layers(parent: Element) -> list[dict[str, Any]]:
    layers = []
    for element in (child for child in parent if child.tag in _LAYER_TAGS):
        layer: dict[str, Any] = element.attrib | {
            "layers": _layers(element),
            "objects": [each.attrib for each in element.findall("object")],
        }
        if (data := element.find("data")) is not None:
            chunks = [each.attrib | {"data": _cells(each)} for each in data.findall("chunk")]
            layer |= data.attrib | {"chunks": chunks, "data": None if chunks else _cells(data)}
        layers.append(layer)
    return layers


def _cells(element: Element) -> str:
    """Tiled's oldest format has an element for each cell, and here becomes CSV."""
    return ",".join(tile.get("gid", "0") for tile in element.findall("tile")) or element.text or ""
