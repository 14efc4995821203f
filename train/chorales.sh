#!/bin/sh
# Rebuilds the bundled chorale weights, from music21's corpus.
set -eu
cd "$(dirname "$0")/.."
latentd chorale train -o latentd/chorale/network/bach.safetensors --backend cpu --force
