# What every OpenStack rig has: a database, Keystone, config files, a seeded project and the verbs up, down and env.
#
# A rig sets:
#   LAYERS          folders with conf/ and python/. A later layer's config is appended, so its keys win
#   FIXED           the settings that the first `up` of a DIR fixes
#   SERVERS         the names of the servers that `down` stops
# and defines:
#   select_release  sets PYTHON and PROGRAMS, which run Keystone, and SERVICES, the catalog's entries
#   check_installed dies unless `install` has run
#   start_cloud     starts and seeds the cloud; NEW is 1 on the first `up`
# shellcheck shell=bash disable=SC2034

source "$(dirname "${BASH_SOURCE[0]}")/processes.sh"
source "$LIB/install.sh"

: "${RIG_NODES:=3}" "${RIG_TOKEN_TTL:=3600}" "${RIG_TOKEN_CACHE:=300}"

CLOUD_PACKAGES=(mariadb-server-core mariadb-client-core curl openssl)
KEYSTONE_PACKAGES=(python3-keystone python3-gunicorn python3-pymysql)
BOOTSTRAP=() ENTER=() SERVER_ENV=() SERVER_PATH=/usr/sbin:/usr/bin:/sbin:/bin MODULES=()

# The environment every server gets: no proxy, no OS_* credentials, no files outside DIR.
isolate() {
  local modules=("${LAYERS[@]/%//python}" "${MODULES[@]}")
  ISOLATED=("${ENTER[@]}" env -i PATH="$SERVER_PATH" LANG=C.UTF-8 HOME="$DIR" TMPDIR="$DIR/tmp"
    PYTHONPATH="$(IFS=: && echo "${modules[*]}")" PYTHONDONTWRITEBYTECODE=1 PYTHONWARNINGS=ignore
    EVENTLET_NO_GREENDNS=yes OS_{KEYSTONE,PLACEMENT,NEUTRON,GLANCE}_CONFIG_DIR="$DIR/etc"
    OS_NEUTRON_CONFIG_FILES=neutron.conf RIG_DIR="$DIR" RIG_RELEASE="$RIG_RELEASE" "${SERVER_ENV[@]}")
}

answers() { "${ISOLATED[@]}" curl -q --noproxy '*' --fail --silent --max-time 10 "http://127.0.0.1:$1/"; }
sql() { mariadb --no-defaults --socket="$DIR/run/db.sock" --execute="$1"; }

# serve NAME PORT WORKERS [OPTION...]: the application NAME of rig_wsgi.py, under gunicorn.
serve() {
  start "$1" "$PYTHON" -m gunicorn --bind "127.0.0.1:$2" --workers "$3" --threads 16 \
    --timeout 0 --keep-alive 5 --limit-request-line 8190 --access-logfile "$DIR/log/$1-access.log" \
    --access-logformat '%(t)s "%(r)s" %(s)s %(B)s %(M)sms "%(a)s"' "${@:4}" "rig_wsgi:$1()"
}

# Writes nothing, so a refused `up` can be tried again in the same DIR.
load_settings() {
  # shellcheck source=/dev/null
  [[ ! -f $DIR/settings ]] || source "$DIR/settings"
  [[ $RIG_BASE_PORT =~ ^[1-9][0-9]*$ && $RIG_NODES =~ ^[0-9]+$ && $RIG_TIMEOUT =~ ^[1-9][0-9]*$ &&
    $RIG_DELAY =~ ^[0-9]*\.?[0-9]+$ ]] || die "a RIG_* setting is not a valid number"
  local name port=$RIG_BASE_PORT
  for name in KEYSTONE NEUTRON OCTAVIA NOVA PLACEMENT GLANCE CINDER DESIGNATE BARBICAN; do
    printf -v "${name}_PORT" %d $((port++))
  done
  select_release
  isolate
}

# render FILE: joins the layers' templates of that name. @NAME@ stands for the shell variable NAME.
render() {
  local layer name text='' SERVICE=${1%.*} LOGIN="auth_type = password
auth_url = http://127.0.0.1:$KEYSTONE_PORT/v3
username = service
password = $PASSWORD
project_name = service
user_domain_id = default
project_domain_id = default"
  [[ $1 != *.conf ]] || text=$(<"$LIB/conf/common.in")$'\n\n'
  for layer in "${LAYERS[@]}"; do
    [[ ! -f $layer/conf/$1 ]] || text+=$(<"$layer/conf/$1")$'\n\n'
  done
  while [[ $text =~ @([A-Z_]+)@ ]]; do
    name=${BASH_REMATCH[1]}
    text=${text//"@$name@"/"${!name}"}
  done
  printf %s "$text" >"$DIR/etc/$1"
}

configure() {
  local name template
  mkdir -p "$DIR"/{etc,log,run,tmp,state/{certs,images,instances}}
  chmod 700 "$DIR/run" # the database takes no password; its socket is in here
  if [[ ! -f $DIR/settings ]]; then
    PASSWORD=$(openssl rand -hex 16)
    for name in "${FIXED[@]}" PASSWORD; do printf '%s=%q\n' "$name" "${!name}"; done >"$DIR/settings"
  fi
  echo "$RIG_DELAY" >"$DIR/delay"
  while read -r template; do render "$template"; done < <(
    find "${LAYERS[@]/%//conf}" \( -name '*.conf' -o -name '*.ini' \) -printf '%f\n' | sort -u
  )
}

start_database() {
  local options=(--no-defaults --datadir="$DIR/state/db" --user="$(id -un)" --skip-networking
    --innodb-flush-log-at-trx-commit=0 --innodb-flush-method=nosync --innodb-file-per-table=0
    --innodb-doublewrite=0 --innodb-log-file-size=32M --debug-no-sync)
  [[ -d $DIR/state/db ]] || step mariadb mariadb-install-db "${options[@]}" --skip-test-db
  start mariadb mariadbd "${options[@]}" --socket="$DIR/run/db.sock" --skip-grant-tables \
    --max-connections=1000 --innodb-buffer-pool-size=256M --character-set-server=utf8
  await mariadb sql 'SELECT 1'
}

create_keystone() {
  local manage=("$PROGRAMS/keystone-manage" --config-file "$DIR/etc/keystone.conf")
  local name url=http://127.0.0.1:$KEYSTONE_PORT/v3
  sql 'CREATE DATABASE keystone'
  for name in fernet credential receipt; do
    mkdir -m 700 "$DIR/state/$name-keys"
    openssl rand -base64 32 | tr -d '\n' | tr '+/' '-_' >"$DIR/state/$name-keys/0"
  done
  step keystone "${manage[@]}" db_sync
  step keystone "${manage[@]}" bootstrap --bootstrap-password "$PASSWORD" --bootstrap-region-id RegionOne \
    --bootstrap-public-url "$url" --bootstrap-internal-url "$url" "${BOOTSTRAP[@]}"
}

# One process, so that its in-memory cache sees every revocation.
start_keystone() { serve keystone "$KEYSTONE_PORT" 1; }

# seed STAGE: a stage of rig_seed.py.
seed() {
  step seed "$PYTHON" -m rig_seed "$1" "$RIG_BASE_PORT" "$RIG_NODES" "$PASSWORD" "${SERVICES[@]}"
  say "seeded: $1"
}

stop_cloud() {
  local name
  # The API servers keep all their state in the database, so only it needs a clean stop.
  for name in "${SERVERS[@]}"; do stop "$name" KILL; done
  stop mariadb TERM
}

rig_up() {
  NEW=1
  ! running mariadb || die "$DIR is up already"
  if [[ -f $DIR/openrc ]]; then
    NEW=0
  elif [[ -d $DIR && -n $(ls -A "$DIR") ]]; then
    die "$DIR is neither empty nor a finished cloud"
  fi
  load_settings
  check_installed
  check_ports "$KEYSTONE_PORT" "$BARBICAN_PORT"
  umask 077
  configure
  cd "$DIR" || exit
  trap rig_down EXIT # leave nothing running if anything below fails
  start_cloud
  trap - EXIT
  say "up; credentials are in $DIR/{clouds.yaml,cloud.conf,openrc}"
}

rig_down() { stop_cloud; }
rig_status() { running mariadb; }

rig_env() {
  [[ -f $DIR/openrc ]] || die "$DIR holds no cloud"
  cat "$DIR/openrc" "$DIR/ids.env"
}
