"""`latentd patch`."""

from pathlib import Path

import click

from latentd.cli import common
from latentd.files import written_atomically


@click.command()
@common.model_option
@click.option("-o", "--output", type=common.NEW_FOLDER, required=True)
@common.force_option
def patch(model: str, output: Path, force: bool) -> None:
    """Write the patches for TouchOSC, Max, Live, Pd and SuperCollider."""
    from latentd.model.library import load_model
    from latentd.patches.files import patch_files

    files = {output / name: data for name, data in patch_files(load_model(model).pad).items()}
    for file in files:
        common.check_output(file, force)
    for file, data in files.items():
        with written_atomically(file) as draft:
            draft.write_bytes(data)
        click.echo(file)
