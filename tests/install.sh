#!/usr/bin/env bash
# Install with no extras, from a wheel and from git, and use somseg outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv env
env/bin/pip wheel -q --no-deps "$checkout"
for source in somseg-*.whl "git+file://$checkout"; do
    env/bin/pip install -q "$source"
    rm -rf demo out
    env/bin/somseg demo -o demo
    env/bin/somseg foreground demo/overlays/flower.jpg -o out
    test -s demo/report.html -a -s out/cutouts/flower.png
    env/bin/somseg segment demo/overlays/flower.jpg -o tiled --tile 256
    if env/bin/somseg segment demo/overlays/flower.jpg -o out --scheduler tcp://127.0.0.1:1 2>message; then exit 1; fi
    grep -F 'pip install ".[dask]"' message
    env/bin/pip uninstall -q -y somseg
done
