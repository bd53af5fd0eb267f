#!/usr/bin/env bash
# Installs a wheel, and then the last commit by its git URL, each into a new environment outside
# the checkout. In each it starts the main job, then adds the example plugin and runs that.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$root" clone
python3 -m pip wheel --quiet --no-deps --wheel-dir wheels ./clone
for source in wheels/*.whl "git+file://$root"; do
  echo "== $source"
  python3 -m venv --clear venv
  venv/bin/pip install --quiet --no-compile --constraint clone/constraints.txt "$source"
  venv/bin/workbench run --env olgen --agent sac --budget 3k
  venv/bin/pip install --quiet ./clone/examples/plugin
  venv/bin/workbench list | grep skyline
  venv/bin/workbench run --env skyline --agent cem --budget 3k
done
