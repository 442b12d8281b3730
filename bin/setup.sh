# shellcheck shell=bash
# Shared by the commands in this folder: finds the JDK and installs what is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

die() {
    echo "netty-rdma: $*" >&2
    exit 1
}

# Installs those of the given Debian packages that are missing, or says what to install.
need_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "netty-rdma: assuming that this system has its equivalents of Debian's: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || as_root=(sudo)
    if ((EUID != 0)) && ! { command -v sudo >/dev/null && { [[ -t 0 ]] || sudo -n true 2>/dev/null; }; }; then
        die "please run, as root: apt-get install ${missing[*]}"
    fi
    echo "netty-rdma: installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get -qq update >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends \
        install "${missing[@]}" >/dev/null || die "could not install; please run: apt-get install ${missing[*]}"
}

need_libfabric() {
    local directory
    for directory in ${LD_LIBRARY_PATH:+${LD_LIBRARY_PATH//:/ }}; do
        [[ ! -e $directory/libfabric.so.1 ]] || return 0
    done
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *libfabric.so.1* ]] || need_packages libfabric1 ibverbs-providers
}

need_maven() {
    command -v mvn >/dev/null || need_packages maven
}

# Points JAVA_HOME at a JDK of version 25 or later.
need_jdk() {
    local home version on_path
    on_path=$(readlink -f "$(command -v javac)" 2>/dev/null || true)
    for home in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/* /opt/java/* "$HOME"/.sdkman/candidates/java/* "$HOME"/.jdks/*; do
        [[ -x $home/bin/javac && -r $home/release ]] || continue
        version=$(sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$home/release")
        if ((${version:-0} >= 25)); then
            export JAVA_HOME=$home
            return
        fi
    done
    if [[ -z ${1:-} ]] && apt-cache show openjdk-25-jdk-headless >/dev/null 2>&1; then
        need_packages openjdk-25-jdk-headless
        need_jdk again
    else
        die "JDK 25 is needed: install one (https://adoptium.net, or 'sdk install java 25-tem') and set JAVA_HOME"
    fi
}

# Runs Maven on the project, or on the folder in POM.
maven() {
    need_maven
    # Maven's own libraries use Unsafe and JNI, about which JDK 25 warns. Debian's Maven prints a terminal's reset code as
    # it exits, even into a pipe, unless Jansi is told not to.
    MAVEN_OPTS="--enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow -XX:TieredStopAtLevel=1 -Djansi.noreset=true ${MAVEN_OPTS:-}" \
        mvn --batch-mode --no-transfer-progress --file "${POM:-$root}/pom.xml" "$@"
}

# Sets FI_TEST_LIBFABRIC_2 to a directory with libfabric 2.6, conda-forge's build.
need_libfabric_2() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/netty-rdma/libfabric-2.6
    if [[ ! -e $prefix/lib/libfabric.so.1 ]]; then
        command -v micromamba >/dev/null || die "the tests on libfabric 2.6 need micromamba: https://mamba.readthedocs.io"
        echo "netty-rdma: installing libfabric 2.6 in $prefix" >&2
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge libfabric=2.6.0 >&2
    fi
    export FI_TEST_LIBFABRIC_2=$prefix/lib
}
