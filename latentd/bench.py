"""Measures this machine. Needs no audio or MIDI library, so it runs on a bare GPU server too."""

import time
import timeit
from typing import Any

import jax
import numpy as np

from latentd.daemon.audio import workload
from latentd.engine.engine import Engine
from latentd.model.file import Model
from latentd.model.paper.codec import decode
from latentd.parameters import DEFAULT_SAMPLE_RATE, DEFAULT_VOICES, GLIDE
from latentd.progress import track
from latentd.synthesis.buffers import DecodedMeanwhile, make_stand_ins
from latentd.synthesis.cpu import cpu_devices

SAFE_LOAD = 0.6  # Of the deadline at the 99th percentile. The rest is for the driver and for bad luck.
_CPU_CASES = ((16, 64), (16, 128), (32, 128), (64, 128), (64, 256))
_GPU_CASES = ((16, 128), (128, 128), (512, 128), (512, 256))
_SECONDS_EACH = 3.0


def measure(model: Model, gpu: jax.Device | None, on_cpu: bool) -> dict[str, Any]:
    if model.card.arch == "paper":
        return _measure_paper(model)
    (cpu,) = cpu_devices(1)
    cases = [(cpu, *case) for case in _CPU_CASES if on_cpu] + [(gpu, *case) for case in _GPU_CASES if gpu]
    rows = [_time_case(model, *case) for case in track(cases, len(cases), "Timing")]
    report = {"sample_rate": DEFAULT_SAMPLE_RATE, "cases": rows, "advice": _advise(rows)}
    if on_cpu:
        report["offline_times_real_time"] = _offline_speed(model)
    if gpu:
        on_gpu, reference = (Engine(model, DEFAULT_SAMPLE_RATE, 512, 128, [each]) for each in (gpu, cpu))
        report |= {
            "gpu": gpu.device_kind,
            "gpu_difference_db": worst_difference_db(on_gpu, reference, n_blocks=100),
        }
    return report


def worst_difference_db(engine: Engine, reference: Engine, n_blocks: int) -> float:
    """Runs each block on both from the same state, and compares them relative to the block's peak."""
    worst = 1e-12
    workload.begin(engine)
    for _ in range(n_blocks):
        states = jax.tree.map(np.array, engine.synth.modal.states)
        reference.synth.modal.states = jax.device_put(states, *cpu_devices(1))
        workload.schedule_block(engine, 128)
        got = engine.render_dry(128)[0]
        reference.synth.spans[:] = engine.synth.spans
        wanted = reference.synth.start(1)().audio[0]
        worst = max(worst, float(np.abs(got - wanted).max() / np.abs(wanted).max()))
    return round(20 * float(np.log10(worst)), 1)


def _measure_paper(model: Model) -> dict[str, Any]:
    """Its voices and its decoder run on the CPU whatever the backend."""
    (cpu,) = cpu_devices(1)
    rows = [_time_case(model, cpu, *case) for case in track(_CPU_CASES, len(_CPU_CASES), "Timing")]
    decodes_s = timeit.repeat(lambda: decode(model.decoder, model.pad.latents[0]), repeat=6, number=1)
    decode_ms = round(1000 * float(np.median(decodes_s[1:])), 1)  # The first compiles.
    return {
        "sample_rate": DEFAULT_SAMPLE_RATE,
        "cases": rows,
        "advice": _advise(rows),
        "decode_ms": decode_ms,
    }


def _time_case(model: Model, device: jax.Device, n_voices: int, block_size: int) -> dict[str, Any]:
    engine = Engine(model, DEFAULT_SAMPLE_RATE, n_voices, block_size, [device])
    if model.stand_ins:  # As it is live, with no decoding in the block
        engine.change_model(model, DecodedMeanwhile(make_stand_ins(model)))
    times = workload.time_blocks(engine, block_size, round(_SECONDS_EACH * DEFAULT_SAMPLE_RATE / block_size))
    p50_ms, p99_ms = (1000 * np.percentile(times.took_s, [50, 99])).round(3).tolist()
    return {
        "backend": device.platform,
        "voices": n_voices,
        "block_size": block_size,
        "p50_ms": p50_ms,
        "p99_ms": p99_ms,
        "p99_load": round(times.p99_load, 3),
        "dropped_notes": times.dropped_notes,
        "real_time_priority": times.real_time,
    }


def _offline_speed(model: Model) -> float:
    engine, chunk = Engine(model, DEFAULT_SAMPLE_RATE, devices=cpu_devices(2)), 4096
    workload.begin(engine, GLIDE.default)
    started_s = time.perf_counter()
    while engine.frame < 20 * DEFAULT_SAMPLE_RATE:
        workload.schedule_block(engine, chunk, restrike_s=2)
        engine.render(chunk)
    return round(20 / (time.perf_counter() - started_s), 1)


def _advise(rows: list[dict[str, Any]]) -> str:
    safe = [row for row in rows if row["p99_load"] <= SAFE_LOAD]
    if not safe:
        return f"latentd --block-size 512 --voices {DEFAULT_VOICES // 2}"
    # Below 128 frames most sound cards drop out sooner than latentd does.
    best = min(safe, key=lambda row: (abs(row["block_size"] - 128), -row["voices"]))
    return f"latentd --backend {best['backend']} --block-size {best['block_size']} --voices {best['voices']}"
