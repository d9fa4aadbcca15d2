# What every rig needs: its command line, and servers that start and stop under DIR.
# A rig sets ISOLATED to the command that gives each server its environment.
# shellcheck shell=bash

LIB=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
: "${RIG_TIMEOUT:=300}"

say() { printf '[%3ds] %s\n' "$SECONDS" "$*" >&2; }
die() { echo "rig: $*" >&2; exit 1; }

# Prints the comment that opens the rig's script.
usage() {
  sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

# main VERB [DIR [ARGUMENT...]]: calls the function rig_VERB.
main() {
  declare -F "rig_${1-}" >/dev/null || usage
  if [[ $1 != install ]]; then
    (($# >= 2)) || usage
    DIR=$(realpath -m -- "$2")
    # DIR goes into a database URL, and into a socket path, which the kernel keeps short.
    [[ $DIR =~ ^[A-Za-z0-9/._-]{2,80}$ ]] || die "DIR must be at most 80 of A-Z a-z 0-9 / . _ -"
  fi
  "rig_$1" "${@:3}"
}

failed() {
  tail -n 30 "$DIR/log/$1.log" >&2
  die "$1 $2; see $DIR/log/$1.log"
}

# step NAME COMMAND...: run to the end.
step() {
  "${ISOLATED[@]}" "${@:2}" >>"$DIR/log/$1.log" 2>&1 </dev/null || failed "$1" failed
}

# A pid file holds the pid and its start time, so a recycled pid is never taken for ours.
started_at() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" { print $20 }'; }

running() {
  local pid since
  [[ -f $DIR/run/$1.pid ]] && read -r pid since <"$DIR/run/$1.pid" &&
    [[ -n $since && $(started_at "$pid") == "$since" ]]
}

# start NAME COMMAND...: run in the background, leading a process group of its own.
start() {
  setsid "${ISOLATED[@]}" "${@:2}" >>"$DIR/log/$1.log" 2>&1 </dev/null &
  echo "$! $(started_at $!)" >"$DIR/run/$1.pid"
  disown
}

# stop NAME SIGNAL: a server that outlives the signal by ten seconds is killed.
stop() {
  local pid tries=100
  if running "$1"; then
    read -r pid _ <"$DIR/run/$1.pid"
    kill -"$2" -- "-$pid" || true
    while running "$1" && ((tries--)); do sleep 0.1; done
    if running "$1"; then kill -KILL -- "-$pid"; fi
  fi
  rm -f "$DIR/run/$1.pid"
}

# await NAME COMMAND...: wait until COMMAND succeeds, unless NAME dies first.
await() {
  local deadline=$((SECONDS + RIG_TIMEOUT))
  until "${@:2}" >/dev/null 2>&1; do
    running "$1" || failed "$1" exited
    ((SECONDS < deadline)) || failed "$1" "did not become ready"
    sleep 0.2
  done
  say "$1 is ready"
}

# together COMMAND...: run each at the same time, and exit if any fails.
together() {
  local command job jobs=() status=0
  for command; do "$command" & jobs+=($!); done
  for job in "${jobs[@]}"; do wait "$job" || status=1; done
  ((status == 0)) || exit 1
}

# check_ports FIRST LAST
check_ports() {
  local port
  for ((port = $1; port <= $2; port++)); do
    if grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$port") [0-9A-F:]+ 0A " /proc/net/tcp{,6}; then
      die "port $port is taken; set RIG_BASE_PORT"
    fi
  done
}
