#!/usr/bin/env bash
# A real OpenStack Zed that carries traffic, from Debian 12's packages, for tests. It needs root, and
# lives in network namespaces of its own, which dataplane.sh describes. Its APIs are relayed to 127.0.0.1.
#
#   rig.sh install     install the packages (as root; adds no system service)
#   rig.sh up DIR      start a cloud whose state lives in DIR, and seed it if it is new
#   rig.sh status DIR  succeed if it is up
#   rig.sh down DIR    stop it; a later `up` resumes it, `rm -r DIR` discards it
#   rig.sh env DIR     print shell exports: credentials, URLs and the seeded ids
#
#   rig.sh exec DIR NAME COMMAND...   run in a namespace: cloud, client or node-N
#   rig.sh share DIR PORT...          let the cloud and the nodes reach these ports of the host's 127.0.0.1, and no other
#   rig.sh power DIR N on|off         connect node N, or cut it off; it comes back without firewall rules
#
# Settings, from the environment. The first three are fixed by the first `up` of a DIR.
#   RIG_BASE_PORT    Keystone's port; Neutron +1, Octavia +2, Nova +3, Placement +4, Glance +5,
#                    Barbican +8. It also names the namespaces
#   RIG_NOVA         1: nodes are Nova servers on the fake hypervisor; 0: nodes are bare ports
#   RIG_NODES        how many nodes to seed, up to 90
#   RIG_DATA_PREFIX  where `install` unpacks Open vSwitch, OVN, HAProxy and Barbican
# The other settings, and the files DIR/delay and DIR/no-capacity, are those of ../openstack/rig.sh.
#
# Both the amphora and the OVN provider work, but an amphora carries TCP only. Amphorae end at
# `down`, and a load balancer that is PENDING_* then stays so. Stop what `exec` started first.
set -euo pipefail

RIG_RELEASE=zed
: "${RIG_DELAY:=0}" "${RIG_DATA_PREFIX:=/opt/openstack-rig-dataplane}"

HERE=$(cd "$(dirname "$0")" && pwd)
source "$HERE/../openstack/services.sh"
source "$HERE/dataplane.sh"

LAYERS+=("$HERE")
SERVERS=(relay share barbican octavia-{agent,health} "${SERVERS[@]}")

select_release() {
  select_openstack
  ((RIG_NODES <= 90)) || die "the management network holds 90 nodes"
  NAMESPACE=rig$RIG_BASE_PORT
  VSCTL=(ovs-vsctl --db="unix:$DIR/run/ovs.sock" --timeout=60)
  ENTER=(nsenter --net="/run/netns/$NAMESPACE-cloud")
  SERVER_PATH=$DATA_PATH:$SERVER_PATH
  SERVICES+=(barbican)
  MODULES+=("$RIG_DATA_PREFIX/$SITE")
  SERVER_ENV+=(RIG_NAMESPACE="$NAMESPACE" RIG_OVN=1 {OVS,OVN}_RUNDIR="$DIR/run" {OVS,OVN}_SYSCONFDIR="$DIR/etc"
    OVN_NB_DB="unix:$DIR/run/ovn-nb.sock" OVN_SB_DB="unix:$DIR/run/ovn-sb.sock")
}

check_installed() {
  openstack_is_installed && [[ -x $RIG_DATA_PREFIX/usr/sbin/haproxy ]] || die "run install first"
}

start_octavia() {
  rm -f "$DIR"/run/{status,stats,get}.sock
  sql 'CREATE DATABASE IF NOT EXISTS barbican'
  serve barbican "$BARBICAN_PORT" 1
  start octavia-agent "$PYTHON" -m rig_ovn --config-file "$DIR/etc/octavia.conf"
  start octavia-health "$PYTHON" -m rig_health --config-file "$DIR/etc/octavia.conf"
  await octavia-agent test -S "$DIR/run/status.sock" -a -S "$DIR/run/stats.sock" -a -S "$DIR/run/get.sock"
  serve octavia "$OCTAVIA_PORT" 1
  await octavia answers "$OCTAVIA_PORT"
  await barbican answers "$BARBICAN_PORT"
}

# relay NAME ARGUMENT...: runs relay.py from the host's namespace.
relay() {
  local ISOLATED=(env -i)
  rm -f "$DIR/log/$1.log"
  start "$1" "$SYSTEM_PYTHON" "$HERE/relay.py" "${@:2}"
  await "$1" grep -q listening "$DIR/log/$1.log"
}

start_cloud() {
  start_switch
  relay relay --listen host --connect "$NAMESPACE-cloud" --ports $(seq "$KEYSTONE_PORT" "$BARBICAN_PORT")
  start_openstack start_octavia
  plug_nodes
}

rig_install() {
  select_openstack
  install_openstack
  install_packages "${DATA_PACKAGES[@]}"
  unpack_packages "$RIG_DATA_PREFIX" "${DATA_UNPACKED[@]}"
}

rig_down() {
  stop_cloud
  stop_dataplane
}

load_running() {
  [[ -f $DIR/run/namespace ]] || die "$DIR is not up"
  load_settings
}

rig_exec() {
  (($# >= 2)) || usage
  load_running
  PATH=$DATA_PATH:$PATH:/usr/sbin OVS_RUNDIR=$DIR/run OVN_NB_DB=unix:$DIR/run/ovn-nb.sock OVN_SB_DB=unix:$DIR/run/ovn-sb.sock \
    exec nsenter --net="/run/netns/$NAMESPACE-$1" "${@:2}"
}

rig_share() {
  (($# >= 1)) || usage
  load_running
  stop share KILL
  relay share --listen "$NAMESPACE-cloud" $(seq -f "$NAMESPACE-node-%g" 0 $((RIG_NODES - 1))) --connect host --ports "$@"
}

rig_power() {
  load_running
  case "$#:${2-}" in
    2:on) power_on "$1" ;;
    2:off) power_off "$1" ;;
    *) usage ;;
  esac
}

main "$@"
