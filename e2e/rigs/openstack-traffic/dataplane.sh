# The data plane: OVN on a userspace Open vSwitch, and a network namespace for each machine.
# Sourced by rig.sh. Nothing here is linked or routed to the host's own network.
#
#   cloud      the API servers, OVN and the switch; 192.0.2.1 on the management bridge
#   client     the outside world: 198.18.0.1, 198.51.100.10 and 203.0.113.10
#   node-N     a seeded port as eth0; 192.0.2.(10+N) as mgmt, which no security group filters
#   amphora-*  made and removed by python/rig_amphora.py; 192.0.2.100 upwards
# shellcheck shell=bash

DATA_PACKAGES=(iproute2 procps ethtool iptables nftables libbpf1 libcap-ng0 libnuma1 libunbound8 libxdp1
  liblua5.3-0 libopentracing-c-wrapper0 python3-netifaces python3-openvswitch python3-falcon python3-ldap3)
# These would add system services or plug-ins, so they are unpacked instead of installed.
DATA_UNPACKED=(openvswitch-common openvswitch-switch ovn-common ovn-central ovn-host haproxy
  python3-ovn-octavia-provider python3-barbican)
DATA_PATH=$RIG_DATA_PREFIX/usr/bin:$RIG_DATA_PREFIX/usr/sbin:$RIG_DATA_PREFIX/usr/lib/openvswitch-switch

# inside NAME COMMAND...: run in a namespace of this cloud.
inside() { nsenter --net="/run/netns/$NAMESPACE-$1" "${@:2}"; }
cloud() { "${ISOLATED[@]}" "$@"; }

add_namespace() {
  ip netns add "$NAMESPACE-$1"
  inside "$1" ip link set lo up
}

# cable NAME INTERFACE PEER: a veth from a namespace to the cloud's.
cable() {
  cloud ip link add "$3" up type veth peer name "$2" netns "$NAMESPACE-$1"
  # The userspace switch forwards frames as they are, so their checksums must be complete.
  inside "$1" ethtool --offload "$2" tx off >/dev/null
  inside "$1" ip link set "$2" up
}

# database NAME SCHEMA PORT
database() {
  [[ -f $DIR/state/$1.db ]] || step "$1" ovsdb-tool create "$DIR/state/$1.db" "$RIG_DATA_PREFIX/usr/share/$2"
  start "$1" ovsdb-server "$DIR/state/$1.db" --remote="punix:$DIR/run/$1.sock" --remote="ptcp:$3:127.0.0.1"
  await "$1" test -S "$DIR/run/$1.sock"
}

start_switch() {
  [[ ! -e /run/netns/$NAMESPACE-cloud ]] || die "namespace $NAMESPACE-cloud is taken; set RIG_BASE_PORT"
  echo "$NAMESPACE" >"$DIR/run/namespace"
  add_namespace cloud
  cloud sysctl -q net.ipv6.conf.default.disable_ipv6=1 net.ipv4.conf.default.arp_ignore=1
  cloud ip link add mgmt up type bridge
  cloud ip address add 192.0.2.1/24 dev mgmt
  # Bridged frames pass as they are, without the cloud's own connection tracking.
  cloud sysctl -qe net.bridge.bridge-nf-call-iptables=0

  rm -f "$DIR/state/ovs.db" "$DIR"/run/{ovs,ovn-nb,ovn-sb}.sock # no cable outlives `down`
  database ovs openvswitch/vswitch.ovsschema 6640
  database ovn-nb ovn/ovn-nb.ovsschema 6641
  database ovn-sb ovn/ovn-sb.ovsschema 6642
  step ovs "${VSCTL[@]}" --no-wait init -- set Open_vSwitch . external_ids:{system-id=rig,hostname=rig} \
    external_ids:ovn-{remote=tcp:127.0.0.1:6642,encap-type=geneve,encap-ip=192.0.2.1,bridge-datapath-type=netdev} \
    external_ids:ovn-{bridge-mappings=public:br-ex,cms-options=enable-chassis-as-gw,remote-probe-interval=0}
  # The userspace connection tracker of 3.1.0 can fail an assertion. The switch then restarts, and
  # open connections break: look for "assertion" in its log before trusting a measurement.
  start ovs-vswitchd ovs-vswitchd "unix:$DIR/run/ovs.sock" --disable-system --monitor
  start ovn-northd ovn-northd --ovnnb-db="unix:$DIR/run/ovn-nb.sock" --ovnsb-db="unix:$DIR/run/ovn-sb.sock"
  start ovn-controller ovn-controller "unix:$DIR/run/ovs.sock"
  await ovn-controller cloud "${VSCTL[@]}" br-exists br-int

  add_namespace client
  cable client eth0 client
  inside client ip address add 198.18.0.1/20 dev eth0
  inside client ip address add 198.51.100.10/32 dev eth0
  inside client ip address add 203.0.113.10/32 dev eth0
  step ovs "${VSCTL[@]}" add-br br-ex -- set Bridge br-ex datapath_type=netdev -- add-port br-ex client
}

# plug_node N PORT_ID
plug_node() {
  local name=node-$1 mac address
  read -r mac address _ < <(cloud ovn-nbctl lsp-get-addresses "$2")
  add_namespace "$name"
  cable "$name" eth0 "$name"
  inside "$name" ip link set eth0 address "$mac" mtu 1442
  inside "$name" ip address add "$address/20" dev eth0
  inside "$name" ip route add default via 10.0.0.1
  step ovs "${VSCTL[@]}" add-port br-int "$name" -- set Interface "$name" external_ids:iface-id="$2"
  cable "$name" mgmt "mgmt-$1"
  inside "$name" ip address add "192.0.2.$((10 + $1))/24" dev mgmt
  cloud ip link set "mgmt-$1" master mgmt
  inside "$name" sysctl -q net.ipv4.ip_forward=1
}

# With its cables down a node answers nothing, not even with a reset, like a machine that is off.
power_off() {
  cloud ip link set "node-$1" down
  cloud ip link set "mgmt-$1" down
}

power_on() {
  inside "node-$1" nft flush ruleset
  cloud ip link set "node-$1" up
  cloud ip link set "mgmt-$1" up
}

plug_nodes() {
  local n ports
  # shellcheck source=/dev/null
  IFS=, read -ra ports < <(source "$DIR/ids.env" && echo "$RIG_NODE_PORT_IDS")
  for n in "${!ports[@]}"; do plug_node "$n" "${ports[n]}"; done
  say "nodes are plugged"
}

stop_dataplane() {
  local file name
  for file in "$DIR"/run/amphora-*.pid; do stop "$(basename "$file" .pid)" KILL; done
  for name in ovn-controller ovn-northd ovs-vswitchd ovn-sb ovn-nb ovs; do stop $name TERM; done
  [[ -f $DIR/run/namespace ]] || return 0
  for file in /run/netns/"$(<"$DIR/run/namespace")"-*; do
    [[ ! -e $file ]] || ip netns delete "${file##*/}"
  done
  rm -f "$DIR/run/namespace" "$DIR"/run/192.0.2.*
}
