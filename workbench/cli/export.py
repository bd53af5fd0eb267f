import click

from workbench.cli import shared


@click.command("export")
@click.argument("path", metavar="DIR_OR_H5")
@click.option("--out", metavar="FILE.onnx", required=True, help="The file to write.")
@shared.trust_flag
@shared.json_flag
def command(path: str, out: str, trust: bool, as_json: bool) -> None:
    """Write a policy as ONNX."""
    from workbench.runtime.exporting import export

    shapes = export(path, out, trust=trust)
    if as_json:
        shared.print_json({"path": out, "shapes": shapes})
    else:
        batched = ((name, f"[{', '.join(map(str, ['batch', *s]))}]") for name, s in shapes.items())
        shared.print_rows([("wrote", out), *batched])
