# Installs, creates and starts Neutron, Octavia and Nova, for this rig and the one that carries traffic.
# shellcheck shell=bash disable=SC2034

OPENSTACK=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$OPENSTACK/../lib/cloud.sh"

: "${RIG_BASE_PORT:=15000}" "${RIG_NOVA:=1}" "${RIG_STOCK_WORKER:=0}" "${RIG_PREFIX:=/opt/openstack-rig}"
[[ $RIG_NOVA == [01] ]] || die "RIG_NOVA must be 0 or 1"

LAYERS=("$LIB" "$OPENSTACK")
FIXED=(RIG_RELEASE RIG_BASE_PORT RIG_NOVA RIG_NODES)
SERVERS=(designate cinder nova glance placement octavia neutron keystone)
SERVER_ENV=(RIG_STOCK_WORKER="$RIG_STOCK_WORKER")
VENV=$RIG_PREFIX/current REQUIREMENTS=$OPENSTACK/requirements-current.txt

# These depend on the iSCSI daemon or on drivers that go unused, so they are unpacked instead of installed.
NOVA_UNPACKED=(python3-nova python3-glance python3-glance-store python3-os-brick python3-cinder python3-designate)
NOVA_PACKAGES=(python3-placement python3-boto3 python3-cursive python3-os-win python3-paramiko
  python3-retrying python3-oslo.limit python3-swiftclient python3-websockify python3-xattr
  python3-tabulate python3-zstd)

select_openstack() {
  case $RIG_RELEASE in
    current) PYTHON=$VENV/bin/python PROGRAMS=$VENV/bin NEUTRON_PASTE=$VENV/etc/neutron/api-paste.ini ;;
    zed)
      PYTHON=$SYSTEM_PYTHON PROGRAMS=/usr/bin NEUTRON_PASTE=${DIR-}/etc/neutron-paste.ini
      MODULES=("$RIG_PREFIX/$SITE")
      ;;
    *) die "RIG_RELEASE must be current or zed" ;;
  esac
  SERVICES=(neutron octavia)
  ((!RIG_NOVA)) || SERVICES+=(nova placement glance)
}

install_openstack() {
  if [[ $RIG_RELEASE == zed ]]; then
    install_packages "${CLOUD_PACKAGES[@]}" "${KEYSTONE_PACKAGES[@]}" python3-{neutron,octavia} "${NOVA_PACKAGES[@]}"
    unpack_packages "$RIG_PREFIX" "${NOVA_UNPACKED[@]}"
  else
    install_packages "${CLOUD_PACKAGES[@]}" python3-venv
    ! venv_is_current || return 0
    "$SYSTEM_PYTHON" -m venv --clear "$VENV"
    install_requirements
  fi
}

openstack_is_installed() {
  if [[ $RIG_RELEASE == zed ]]; then [[ -x /usr/bin/octavia-db-manage && -d $RIG_PREFIX/$SITE/nova ]]; else venv_is_current; fi
}

# entry MODULE ARG...: the command line for a console script that only the service packages ship.
entry() {
  ENTRY=("$PYTHON" -c "import sys; from $1 import main; sys.exit(main())" "${@:2}")
}

create_neutron() {
  sql 'CREATE DATABASE neutron'
  entry neutron.db.migration.cli --config-file "$DIR/etc/neutron.conf" upgrade heads
  step neutron "${ENTRY[@]}"
}

create_octavia() {
  sql 'CREATE DATABASE octavia'
  # One authority signs each amphora's certificate, and is the worker's client certificate too.
  step octavia openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=rig \
    -keyout "$DIR/state/certs/ca.key" -out "$DIR/state/certs/ca.pem"
  cat "$DIR"/state/certs/ca.{key,pem} >"$DIR/state/certs/client.pem"
  step octavia "$PROGRAMS/octavia-db-manage" --config-file "$DIR/etc/octavia.conf" upgrade head
}

create_nova() {
  local name
  ((RIG_NOVA)) || return 0
  for name in placement glance nova nova_api nova_cell0; do sql "CREATE DATABASE $name"; done
  step placement "$PROGRAMS/placement-manage" --config-file "$DIR/etc/placement.conf" db sync
  entry glance.cmd.manage --config-file "$DIR/etc/glance.conf" db sync
  step glance "${ENTRY[@]}"
  entry nova.cmd.manage --config-file "$DIR/etc/nova.conf"
  step nova "${ENTRY[@]}" api_db sync
  step nova "${ENTRY[@]}" cell_v2 map_cell0
  step nova "${ENTRY[@]}" cell_v2 create_cell --name cell1
  step nova "${ENTRY[@]}" db sync
}

start_neutron() {
  if [[ $RIG_RELEASE == zed ]]; then
    entry neutron.cmd.eventlet.server --config-file "$DIR/etc/neutron.conf"
    start neutron "${ENTRY[@]}"
  else
    # Neutron no longer has a web server of its own. Idle connections last as long as they did on
    # that one, since Octavia's worker fails a load balancer if one closes under a request.
    serve neutron "$NEUTRON_PORT" 2 --keep-alive 900
  fi
}

start_nova() {
  ((RIG_NOVA)) || return 0
  serve placement "$PLACEMENT_PORT" 1
  if [[ $RIG_RELEASE == zed ]]; then
    entry glance.cmd.api --config-file "$DIR/etc/glance.conf"
    start glance "${ENTRY[@]}"
  else
    serve glance "$GLANCE_PORT" 1
  fi
  await placement answers "$PLACEMENT_PORT"
  await glance answers "$GLANCE_PORT"
  if [[ $RIG_RELEASE == zed ]]; then
    start nova "$PYTHON" -m rig_nova --config-file "$DIR/etc/nova.conf"
  else
    serve nova "$NOVA_PORT" 1
  fi
  await nova answers "$NOVA_PORT"
}

# start_openstack COMMAND: COMMAND starts Octavia, and waits for it, once Keystone and Neutron answer.
start_openstack() {
  start_database
  ((!NEW)) || together create_{keystone,neutron,octavia,nova}
  start_keystone
  start_neutron
  await keystone answers "$KEYSTONE_PORT"
  ((!NEW)) || seed identity
  await neutron answers "$NEUTRON_PORT"
  together "$1" start_nova
  ((!NEW)) || seed project
}
