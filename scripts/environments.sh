# shellcheck shell=bash
# Makes the conda-forge environments in environments/*.yml. Whoever sources it sets $root.

export WEIR_CACHE=${WEIR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weir}
micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0

# Prints the path of micromamba, mamba or conda, and fetches micromamba if there is none.
package_manager() {
  local own=$WEIR_CACHE/bin/micromamba name
  for name in micromamba mamba conda "$own"; do
    if command -v "$name"; then return; fi
  done
  echo "Fetching micromamba into $own" >&2
  mkdir -p "$WEIR_CACHE/bin"
  local url=$micromamba_release/micromamba-linux-64
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --output "$own.part" "$url" || return
  else
    wget --quiet --output-document "$own.part" "$url" || return
  fi
  chmod +x "$own.part" && mv "$own.part" "$own" && echo "$own"
}

# environment NAME: prints the folder of that environment, and makes it first if need be. The
# folder's name holds a hash of the pins, so checkouts with different pins do not disturb each other.
environment() {
  local file=${root:?}/environments/$1.yml prefix manager packages
  mapfile -t packages < <(sed -n 's/^  - \([^ ]*\).*/\1/p' "$file")
  prefix=$WEIR_CACHE/environments/$1-$(echo "${packages[*]}" | sha256sum | cut -c1-12)
  mkdir -p "$WEIR_CACHE/environments"
  (
    flock 9
    [[ ! -f $prefix/.complete ]] || exit 0
    manager=$(package_manager) || exit
    echo "Installing the $1 environment into $prefix" >&2
    rm -rf "$prefix"
    MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$WEIR_CACHE/mamba} "$manager" create --yes --quiet \
      --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2 || exit
    touch "$prefix/.complete"
  ) 9>"$prefix.lock" || return
  echo "$prefix"
}
