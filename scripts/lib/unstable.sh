# shellcheck shell=bash disable=SC2034,SC2154 # setup.sh, which must come first, sets the variables.
# Mesa and qemu from Debian unstable. They are unpacked, and nothing is installed.

fleet=$private/fleet

# need_unstable NAME ARCHITECTURE PACKAGE...: unpacks them from Debian unstable into $fleet/NAME, with all
# that they depend on. Debian 12's Mesa lacks most of the drivers.
need_unstable() {
    local root=$fleet/$1 architecture=$2 package
    shift 2
    [[ -e $root/complete ]] && return
    local state=$root/apt
    download_packages "$state" "$architecture" unstable "$@"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    rm -r "$state"
    touch "$root/complete"
}

# need_mesa ARCHITECTURE: every Vulkan driver, their stand-ins and the validation layer.
need_mesa() {
    need_unstable "$1" "$1" mesa-vulkan-drivers mesa-drm-shim vulkan-validationlayers libvulkan1 ocl-icd-libopencl1 \
        libdrm-dev
}

# Sets $qemu.
need_qemu() {
    need_unstable qemu amd64 qemu-user
    qemu=$fleet/qemu/usr/bin/qemu-aarch64
    # The default processor signs pointers, which is slow to emulate. This is the Raspberry Pi 5's.
    export QEMU_CPU=cortex-a76
}
