#!/usr/bin/env bash
# Bundles or lints the console, and installs Node.js and the packages first if need be.
#   console.sh bundle FOLDER
#   console.sh lint [--write]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/environments.sh
source "$root/scripts/environments.sh"
node_folder=$(environment console)
cd "$root/console"
export PATH=$PWD/node_modules/.bin:$node_folder/bin:$PATH

# The packages are kept in the cache, for every checkout that has the same lock file.
installed=$WEIR_CACHE/npm/$(sha256sum package-lock.json | cut -c1-12)
mkdir -p "$installed"
(
  flock 9
  [[ ! -f $installed/.complete ]] || exit 0
  echo "Installing the console's packages into $installed" >&2
  cp package.json package-lock.json .npmrc "$installed"
  cd "$installed"
  npm ci --loglevel=error >&2
  touch .complete
) 9>"$installed.lock"
[[ -L node_modules ]] || rm -rf node_modules
ln -sfn "$installed/node_modules" node_modules

case $1 in
bundle)
  node bundle.js "$2"
  ;;
lint)
  openapi-typescript openapi.yaml --root-types --root-types-no-schema-prefix --output generated/api.ts >/dev/null
  biome check --error-on-warnings "${@:2}"
  tsc
  ;;
esac
