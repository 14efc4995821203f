import json
import sys

from latentd import bench
from latentd.cli.main import main


def test_bench_reports_and_advises_without_any_audio_library(monkeypatch, capsys):
    for name in ("sounddevice", "jack", "rtmidi"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setattr(bench, "_CPU_CASES", ((4, 128),))
    monkeypatch.setattr(bench, "_SECONDS_EACH", 0.3)
    assert main(["bench", "--backend", "cpu", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    (case,) = report["cases"]
    assert (case["voices"], case["block_size"], case["dropped_notes"]) == (4, 128, 0)
    assert "--block-size" in report["advice"]
