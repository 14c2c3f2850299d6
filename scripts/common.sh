# shellcheck shell=bash
# Shared by the scripts beside it, and by bench/run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$build/venv
# pip is told to compile nothing, so Python must keep what it compiles when it first loads a module.
unset PYTHONDONTWRITEBYTECODE
as_root=()
((EUID == 0)) || as_root=(sudo)

# Scripts run side by side, and neither apt nor pip may run twice at once.
# usage: with_lock NAME COMMAND...
with_lock() (
  mkdir -p "$build"
  exec 9>"$build/$1.lock"
  flock 9
  "${@:2}"
)

# Runs a function in the background, where Ctrl-C would otherwise not reach it. $! is its process.
in_background() {
  (
    trap 'exit 130' INT
    "$@"
  ) &
}

# At most once in ten minutes, since it takes seconds and several steps ask for it.
refresh_package_lists() {
  local stamp=$build/apt.refreshed
  [[ ! $(find "$stamp" -mmin -10 2>/dev/null) ]] || return 0
  "${as_root[@]}" apt-get update -qq >&2 && touch "$stamp"
}

# Prints what apt would install for these packages: "NAME" if it is new, or else "NAME [VERSION".
plan_install() {
  LC_ALL=C apt-get install --simulate --no-install-recommends --no-remove "$@" |
    sed -n -E 's/^Inst (\S+( \[[^]]+)?).*/\1/p'
}

install_without_upgrades() {
  local plan upgrades
  refresh_package_lists || return
  plan=$(plan_install "$@") || return
  upgrades=$(sed -n 's/ \[.*//p' <<<"$plan" | xargs)
  if [[ $upgrades && ! ${ALLOW_UPGRADES:-} ]]; then
    echo "Nothing was installed, because apt would also upgrade these: $upgrades" >&2
    echo "Upgrade them yourself, or run this again with ALLOW_UPGRADES=1." >&2
    return 1
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends --no-remove "$@" >&2
}

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so these are taken to be installed: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing missing packages${as_root[*]:+ with sudo}: ${missing[*]}" >&2
  with_lock apt install_without_upgrades "${missing[@]}"
}

# Installs what the daemon needs, and any further packages that are named.
install_build_packages() {
  install_packages build-essential cmake pkg-config libmicrohttpd-dev libjansson-dev libinih-dev \
    libzip-dev libdeflate-dev "$@"
}

install_in_venv() {
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement "$@"
}

# Installs a requirements file into the project's own Python environment. Further arguments go to pip.
install_python_packages() {
  install_packages python3-venv ca-certificates && with_lock pip install_in_venv "$@"
}

# Lets build folders share the objects that they have in common.
use_ccache() {
  command -v ccache >/dev/null || return 0
  export CCACHE_DEPEND=1 CCACHE_DIR=${CCACHE_DIR:-$build/ccache} CMAKE_{C,CXX,CUDA}_COMPILER_LAUNCHER=ccache
}

# usage: build_in FOLDER [CMAKE_OPTION...]
build_in() {
  local nvcc cuda=ON arrow
  if ! arrow=$("$root/scripts/fetch-arrow"); then
    echo "Apache Arrow could not be fetched, so this build reads no files of tables" >&2
    arrow=OFF
  fi
  if ! nvcc=$("$root/scripts/fetch-cuda"); then
    echo "Building the CPU back end alone" >&2
    cuda=OFF
  fi
  # When a compiler changes, CMake starts afresh by itself, but drops the options given here.
  if [[ $(sed -n 's/^CMAKE_CUDA_COMPILER:[A-Z]*=//p' "$1/CMakeCache.txt" 2>/dev/null) != "$nvcc" ]]; then
    rm -rf "$1/CMakeCache.txt" "$1/CMakeFiles"
  fi
  cmake -S "$root" -B "$1" -DGPUSERVE_CUDA=$cuda ${nvcc:+"-DCMAKE_CUDA_COMPILER=$nvcc"} \
    -DGPUSERVE_ARROW="$arrow" "${@:2}" --log-level=NOTICE -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF >&2
  echo "Building in $1" >&2
  cmake --build "$1" --parallel "$(nproc)" >&2
}
