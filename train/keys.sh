#!/bin/sh
# Rebuilds the bundled `keys` model. `make model` runs it with all that it needs.
set -eu
cd "$(dirname "$0")/.."
latentd dataset keys -o build/keys --force
latentd train build/keys -o latentd/model/bundled/keys.safetensors --pitched --max-stretch 2.5 --steps 14000 \
    --backend cpu --force
