# shellcheck shell=bash
# Shared by bin/test and the scripts in this folder: bin/setup.sh, and what only the tests need.

# shellcheck source=bin/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../bin/setup.sh"

# Sets "tests" to the class path of the tests, and "libraries" to that of all they use, as Maven last packaged them.
# shellcheck disable=SC2034 # The caller reads them.
need_classpath() {
    [[ -f $root/it/target/classpath ]] || maven --quiet -DskipTests package
    tests=$(echo "$root"/netty-rdma-transport/target/*-tests.jar)
    tests+=:$root/netty-rdma-examples/target/test-classes:$root/it/target/test-classes
    libraries=$(<"$root/it/target/classpath")
}

# Installs what the Soft-RoCE guest and its tests use.
need_guest() {
    need_packages qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-providers nftables procps curl
    need_libfabric_2
}

# Installs Debian's container engine, unless one is running.
need_container_engine() {
    docker info >/dev/null 2>&1 || need_packages docker.io iproute2
}

# Installs a package of conda-forge's, without what it depends on, and sets "conda" to where it is.
need_conda_package() {
    local package=$1 program=$2
    conda=${XDG_CACHE_HOME:-$HOME/.cache}/netty-rdma/${package/=/-}
    if [[ ! -x $conda/bin/$program ]]; then
        command -v micromamba >/dev/null || die "the tests with $package need micromamba: https://mamba.readthedocs.io"
        echo "netty-rdma: installing $package in $conda" >&2
        micromamba create --quiet --yes --no-deps --prefix "$conda" --channel conda-forge "$package" >&2
    fi
}

# Sets "gradle" to conda-forge's Gradle, since Debian's is too old for JDK 25. It runs on our JDK and needs none of its own.
# shellcheck disable=SC2034 # The caller reads it.
need_gradle() {
    need_conda_package gradle=9.3.1 gradle
    gradle=$conda/bin/gradle
}
