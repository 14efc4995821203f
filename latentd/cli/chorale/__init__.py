"""`latentd chorale`: BachBot's commands."""

import click

from latentd.cli.chorale import pieces, training

chorale = click.Group(
    "chorale",
    [
        *(pieces.encode, pieces.decode, pieces.compose, pieces.harmonize),
        *(training.train, training.evaluate, training.histograms),
    ],
    help="Compose and harmonise four-part chorales.",
)
