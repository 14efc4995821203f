"""`latentd bench`."""

import json

import click

from latentd.cli import common
from latentd.engine import backend as backends


@click.command()
@common.model_option
@common.backend_option
@common.json_option
def bench(model: str, backend: str, as_json: bool) -> None:
    """Measure this machine, and advise a block size and a voice count."""
    backends.prepare_jax(backend)
    from latentd.bench import measure
    from latentd.model.library import load_model

    gpu = backends.require_gpu() if backend == "gpu" else backends.find_gpu()
    report = measure(load_model(model), gpu, on_cpu=backend != "gpu")
    if as_json:
        click.echo(json.dumps(report, indent=2))
        return
    click.echo("backend  voices  frames  median ms  99th ms  of the deadline")
    for row in report["cases"]:
        click.echo(
            "{backend:7} {voices:7} {block_size:7} {p50_ms:10.2f} {p99_ms:8.2f} {p99_load:8.0%}".format(**row)
        )
    if "offline_times_real_time" in report:
        click.echo(f"Offline, 16 voices render at {report['offline_times_real_time']:.0f} times real time.")
    if "decode_ms" in report:
        click.echo(f"Decoding a new place takes {report['decode_ms']:.0f} ms.")
    if "gpu" in report:
        click.echo(f"The {report['gpu']} differs from the CPU by at most {report['gpu_difference_db']} dB.")
    click.echo(f"Advice: {report['advice']}")
