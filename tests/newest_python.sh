#!/usr/bin/env bash
# Print the path of the newest released Python on PATH or under pyenv.
shopt -s nullglob
program='import sys, ensurepip
if sys.version_info.releaselevel == "final": print("%d.%d.%d" % sys.version_info[:3], sys.executable)'
for python in $(compgen -c python3 | grep -E '^python3(\.[0-9]+)?$') "${PYENV_ROOT:-$HOME/.pyenv}"/versions/*/bin/python3; do
    "$python" -c "$program" 2>/dev/null
done | sort -V | tail -n 1 | cut -d ' ' -f 2-
