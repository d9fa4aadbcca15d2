# Installs what a rig runs, from Debian, conda-forge and PyPI. Each function does nothing the second time.
# shellcheck shell=bash

SYSTEM_PYTHON=/usr/bin/python3 # Debian's own, whatever comes first on PATH
SITE=usr/lib/python3/dist-packages
APT=(apt-get -qq -o DPkg::Lock::Timeout=600)

# install_packages PACKAGE...
install_packages() {
  local name missing=()
  for name; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  "${APT[@]}" update
  DEBIAN_FRONTEND=noninteractive "${APT[@]}" install -y --no-install-recommends --no-upgrade "${missing[@]}" >/dev/null
  say "installed ${#missing[@]} packages"
}

# unpack_packages PREFIX PACKAGE...: the files alone, without dependencies or system services.
unpack_packages() {
  local name debs missing=()
  for name in "${@:2}"; do [[ -f $1/$name.unpacked ]] || missing+=("$name"); done
  ((${#missing[@]})) || return 0
  debs=$(mktemp -d)
  chown _apt "$debs"
  "${APT[@]}" update
  (cd "$debs" && "${APT[@]}" download "${missing[@]}")
  mkdir -p "$1"
  for name in "$debs"/*.deb; do dpkg-deb --extract "$name" "$1"; done
  rm -r "$debs"
  "$SYSTEM_PYTHON" -m compileall -q -j 0 -x '/tests/|/drivers/' "$1/$SITE"
  for name in "${missing[@]}"; do touch "$1/$name.unpacked"; done
  say "unpacked ${#missing[@]} packages in $1"
}

# install_from_conda PREFIX PACKAGE...
install_from_conda() {
  command -v micromamba >/dev/null || die "micromamba is needed to install ${*:2}"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

pip_install() { "$VENV/bin/python" -m pip --quiet --disable-pip-version-check install "$@"; }

# The copy of REQUIREMENTS is written last, so it marks a finished VENV. Comments and options do not count.
venv_is_current() {
  [[ -f $VENV/requirements.txt ]] && cmp -s <(grep == "$REQUIREMENTS") <(grep == "$VENV/requirements.txt")
}

install_requirements() {
  pip_install --no-deps --no-compile --requirement "$REQUIREMENTS"
  # This only saves time at `up`, so a file that does not compile is no failure.
  "$VENV/bin/python" -m compileall -q -x /tests/ "$VENV/lib" >/dev/null 2>&1 || true
  cp "$REQUIREMENTS" "$VENV/requirements.txt"
  say "installed $VENV"
}
