# What the scripts for other systems share: a folder that lasts between runs, and ways to fill it.
# Packages are unpacked there and never installed, so nothing needs root.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=${GCBACKEND_CROSS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/gcbackend-cross}
mkdir -p "$work"
work=$(realpath "$work")
# The first Python whose stable ABI nanobind can use: its wheels serve all later ones.
python_version=3.12
python=$work/python/bin/python

fail() {
    echo "gcbackend: $1" >&2
    exit 1
}

# provide NAME [FILE...]: run make_NAME in an empty $work/NAME, unless it has succeeded there since
# it or the FILEs last changed.
provide() {
    local name=$1 inputs
    inputs=$(cat <(echo "$work $python_version" && declare -f "make_$name") "${@:2}" | cksum)
    [[ -f $work/$name.ready && $(<"$work/$name.ready") == "$inputs" ]] && return
    echo "Preparing $work/$name; later runs reuse it." >&2
    rm -rf "${work:?}/$name" "$work/$name.ready"
    mkdir "$work/$name"
    (cd "$work/$name" && "make_$name") >&2
    echo "$inputs" >"$work/$name.ready"
}

# debian SUITE ARCHITECTURE ARGUMENT...: apt-get, with package lists of its own from the machine's
# mirror. The suite "host" is the machine's, and counts what is installed there as present.
debian() {
    local suite=$1 architecture=$2 state=$work/apt/$1-$2 status=/dev/null mirror codename
    shift 2
    read -r mirror codename < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
        'Label: Debian') || fail "this needs Debian, and its package lists: run apt-get update"
    [[ $suite == host ]] && suite=$codename status=/var/lib/dpkg/status
    mkdir -p "$state/lists/partial"
    printf "%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main\n" \
        deb deb-src >"$state/sources.list"
    local apt=(apt-get -qq -oDir::Etc::SourceList="$state/sources.list" -oDir::Etc::SourceParts=-
        -oDir::State::Lists="$state/lists" -oDir::State::status="$status" -oDir::Cache="$state"
        -oAPT::Architecture="$architecture" -oAPT::Architectures="$architecture"
        -oAPT::Sandbox::User="$(id -un)" -oDebug::NoLocking=true)
    "${apt[@]}" update
    "${apt[@]}" "$@"
}

# unpack SUITE ARCHITECTURE PACKAGE...: into the current folder, with what they depend on.
unpack() {
    mkdir -p archives/partial
    debian "$1" "$2" install --download-only --reinstall --no-install-recommends \
        -oDir::Cache::Archives="$PWD/archives" "${@:3}"
    for package in archives/*.deb; do dpkg-deb --extract "$package" .; done
    rm -r archives
}

# conda PLATFORM PACKAGE...: an environment from conda-forge, in the current folder.
conda() {
    command -v micromamba >/dev/null || fail "micromamba is needed, to get Python from conda-forge"
    micromamba create --quiet --yes --root-prefix "$work/conda" --prefix "$PWD" --no-pyc \
        --override-channels --channel conda-forge --platform "$@"
}

make_python() {
    conda linux-64 "python=$python_version" pip
}

make_windows_python() {
    conda win-64 "python=$python_version"
}

pip() {
    "$python" -m pip --quiet "$@" --root-user-action=ignore --no-compile
}
