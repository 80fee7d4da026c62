#!/usr/bin/env bash
# Builds a released commit from this repository's history, with its own dependencies, and prints its folder.
set -euo pipefail
cd "$(dirname "$0")/../.."

commit=$1
folder=$PWD/node_modules/.cache/brine-releases/$commit
mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9
if [[ ! -e $folder/built ]]; then
  if [[ $(git rev-parse --is-shallow-repository) == true ]]; then git fetch --quiet --unshallow; fi
  rm -rf "$folder"
  mkdir "$folder"
  git archive "$commit" | tar -x -C "$folder"
  (cd "$folder" && npm ci --no-audit --no-fund) >&2
  touch "$folder/built"
fi
echo "$folder"
