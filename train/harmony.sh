#!/bin/sh
# Rebuilds the bundled `harmony` model. `make model` runs it with all that it needs.
set -eu
cd "$(dirname "$0")/.."
latentd dataset harmony -o build/harmony --force
latentd train build/harmony -o latentd/model/bundled/harmony.safetensors --steps 28000 --backend cpu --force
