#!/usr/bin/env bash
# usage: fetch-packages.sh IMAGE FOLDER PACKAGE...
# Downloads to FOLDER the packages, and whatever IMAGE lacks to install them. Nothing is installed here.
set -euo pipefail
image=$1 folder=$2
shift 2

[[ -d $folder ]] && exit
state=$(dirname "$folder")/apt
mkdir -p "$state"/{lists/partial,none} "$folder.partial/partial"
options=(
  -qq -o APT::Sandbox::User=root -o "Dir::State::status=$image/var/lib/dpkg/status" -o "Dir::State::lists=$state/lists"
  -o "Dir::Etc::sourcelist=$state/sources.list" -o "Dir::Etc::sourceparts=$state/none"
  -o "Dir::Cache=$state" -o "Dir::Cache::archives=$folder.partial"
)
if [[ ! -e $state/updated ]]; then
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
  echo "deb $mirror $(sed -n 's/^VERSION_CODENAME=//p' "$image/etc/os-release") main" >"$state/sources.list"
  apt-get "${options[@]}" --error-on=any update
  touch "$state/updated"
fi
apt-get "${options[@]}" install --download-only --reinstall --no-install-recommends "$@"
mv "$folder.partial" "$folder"
