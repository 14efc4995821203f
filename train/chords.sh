#!/bin/sh
# Rebuilds the bundled `chords` model. `make model` runs it with all that it needs.
set -eu
cd "$(dirname "$0")/.."
latentd dataset chords -o build/chords --force
latentd train build/chords -o latentd/model/bundled/chords.safetensors --steps 30000 --backend cpu --force
