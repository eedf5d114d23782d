#!/usr/bin/env bash
# Installs weir outside the checkout in each way that the arguments name, and runs its demo there, as a user
# who is not root and has an empty home. Started by `./dev package --check`.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/environments.sh
source "$root/scripts/environments.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/build/package" "$work/package"
git clone --quiet --bare "$root" "$work/weir.git"
mkdir "$work/home"
manager=$(package_manager)
user=(env -u WEIR_STATE -u XDG_STATE_HOME -u XDG_CACHE_HOME -u LD_LIBRARY_PATH "HOME=$work/home"
  "PATH=$(dirname "$manager"):/usr/bin:/bin")
# Anyone else keeps their cache, which spares the clone a build from nothing.
if [[ $EUID -eq 0 ]]; then
  chown -R 65534:65534 "$work"
  user=(setpriv --reuid=65534 --regid=65534 --clear-groups env -u WEIR_CACHE "${user[@]}")
fi
cd "$work"

# check_libraries PREFIX: all but the C library must come from there.
check_libraries() {
  local glibc='lib(c|m|dl|rt|pthread|resolv|util)\.so'
  if "${user[@]}" ldd "$1"/libexec/weir/* | grep -F '=>' | grep -vF "=> $1/" | grep -vE "^\s$glibc"; then
    echo "$1 needs the libraries above from elsewhere" >&2
    return 1
  fi
}

check_archive() {
  "${user[@]}" mkdir 'any place'
  "${user[@]}" tar -xzf package/weir-*.tar.gz -C 'any place' --strip-components=1
  check_libraries "$work/any place"
  if grep -rlF "$WEIR_CACHE" 'any place'; then
    echo "the files above name the environment that they were built in" >&2
    return 1
  fi
  "${user[@]}" 'any place/bin/weir' demo
}

check_conda() {
  "${user[@]}" "MAMBA_ROOT_PREFIX=$work/home/mamba" "$manager" create --yes --quiet --prefix "$work/environment" \
    --override-channels --channel "file://$work/package/conda" --channel conda-forge weir
  check_libraries "$work/environment"
  "${user[@]}" environment/bin/weir demo
}

check_clone() {
  "${user[@]}" git clone --quiet "file://$work/weir.git" clone
  "${user[@]}" clone/dev demo
}

[[ $# -gt 0 ]] || set -- archive conda clone
for way in "$@"; do
  # In the background, since `set -e` does not hold in a command that is tested.
  "check_$way" >"$work/$way.log" 2>&1 &
  wait $! || {
    cat "$work/$way.log"
    echo "$way: failed" >&2
    exit 1
  }
  echo "$way: the demo ran as $("${user[@]}" id -un)"
done
