#!/usr/bin/env bash
# A real Neutron with LBaaS v2 and a real Keystone (Debian 12's Zed) on 127.0.0.1, for tests.
#
#   rig.sh install     install the packages (as root; adds no system service)
#   rig.sh up DIR      start a cloud whose state lives in DIR, and seed it if it is new
#   rig.sh status DIR  succeed if it is up
#   rig.sh down DIR    stop it; a later `up` resumes it, `rm -r DIR` discards it
#   rig.sh env DIR     print shell exports: credentials, URLs and the seeded ids
#
# Settings, from the environment. The first three are fixed by the first `up` of a DIR.
#   RIG_RELEASE      stein or pike: the releases of Neutron and neutron-lbaas in requirements-*.txt
#   RIG_BASE_PORT    Keystone's port; Neutron +1
#   RIG_NODES        how many node ports to seed
#   RIG_DELAY        seconds the agent takes over each change, while the load balancer is PENDING_*
#   RIG_PAGE_SIZE    the most items in one page of a list (-1: no limit)
#   RIG_TIMEOUT      seconds to wait for each server to become ready
#   RIG_PREFIX       where `install` puts what is not a system package, and `up` looks for it
#   RIG_PYTHON       for `install`: Python 3.7 for Stein, 2.7 for Pike. Without it, conda-forge's is installed
#
# While the cloud runs:
#   DIR/delay        holds RIG_DELAY; write another number to change it
#   DIR/broken       while this file exists, whatever the agent loads ends in ERROR
#   DIR/state/lbaas/v2/ID/haproxy.conf   what HAProxy would run for that load balancer
#
# The providers are `haproxy`, the default, and `noop`. The users k8s, other and admin share a password.
# There is no data plane: nothing answers on the addresses this cloud hands out, and no health is reported.
set -euo pipefail

: "${RIG_RELEASE:=stein}" "${RIG_BASE_PORT:=16000}" "${RIG_DELAY:=0.5}"
: "${RIG_PAGE_SIZE:=-1}" "${RIG_PREFIX:=/opt/lbaas-rig}"

HERE=$(cd "$(dirname "$0")" && pwd)
source "$HERE/../lib/cloud.sh"
[[ $RIG_PAGE_SIZE =~ ^-?[0-9]+$ ]] || die "RIG_PAGE_SIZE must be a whole number"

LAYERS=("$LIB" "$HERE")
FIXED=(RIG_RELEASE RIG_BASE_PORT RIG_NODES)
SERVERS=(neutron keystone)

select_release() {
  case $RIG_RELEASE in
    stein) PYTHON_VERSION=3.7 BUILD_TOOLS=(pip==24.0 setuptools==57.5.0 wheel==0.42.0) ;;
    pike) PYTHON_VERSION=2.7 BUILD_TOOLS=(wheel==0.37.1) ;;
    *) die "RIG_RELEASE must be stein or pike" ;;
  esac
  VENV=$RIG_PREFIX/$RIG_RELEASE REQUIREMENTS=$HERE/requirements-$RIG_RELEASE.txt
  PYTHON=$SYSTEM_PYTHON PROGRAMS=/usr/bin SERVICES=(neutron) NEUTRON_PASTE=$VENV/etc/neutron/api-paste.ini
  # These releases check tokens at the admin endpoint only.
  BOOTSTRAP=(--bootstrap-admin-url "http://127.0.0.1:$RIG_BASE_PORT/v3")
}

check_installed() { venv_is_current || die "$VENV is missing or out of date; run install first"; }

create_venv() {
  local tools
  if [[ -z ${RIG_PYTHON-} ]]; then
    rm -rf "$VENV"
    install_from_conda "$VENV" "python=$PYTHON_VERSION" pip
  elif [[ $("$RIG_PYTHON" -V 2>&1) != "Python $PYTHON_VERSION."* ]]; then
    die "RIG_PYTHON must be a Python $PYTHON_VERSION"
  elif [[ $RIG_RELEASE == pike ]]; then
    tools=$(mktemp -d)
    "$RIG_PYTHON" -m pip --quiet install --target "$tools" virtualenv==16.7.12
    "$RIG_PYTHON" "$tools/virtualenv.py" --quiet --clear --no-download "$VENV"
    rm -r "$tools"
  else
    "$RIG_PYTHON" -m venv --clear "$VENV"
  fi
}

create_neutron() {
  sql 'CREATE DATABASE neutron'
  step neutron "$VENV/bin/neutron-db-manage" --config-file "$DIR/etc/neutron.conf" upgrade heads
}

agent_has_reported() { [[ -n $(sql "SELECT 1 FROM neutron.agents WHERE \`binary\` = 'neutron-lbaasv2-agent'") ]]; }

start_cloud() {
  start_database
  ((!NEW)) || together create_keystone create_neutron
  start_keystone
  start neutron "$VENV/bin/python" -m rig_server --config-file "$DIR/etc/neutron.conf"
  await keystone answers "$KEYSTONE_PORT"
  ((!NEW)) || seed identity
  await neutron answers "$NEUTRON_PORT"
  ((!NEW)) || seed project
  await neutron agent_has_reported
}

rig_install() {
  select_release
  # Some of the old libraries have no wheel, and are compiled.
  install_packages "${CLOUD_PACKAGES[@]}" "${KEYSTONE_PACKAGES[@]}" gcc libc6-dev
  ! venv_is_current || return 0
  create_venv
  pip_install "${BUILD_TOOLS[@]}"
  install_requirements
}

main "$@"
