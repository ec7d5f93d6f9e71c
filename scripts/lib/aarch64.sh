# shellcheck shell=bash disable=SC2154 # setup.sh, which must come first, sets the variables.
# Cross-building for aarch64 on Debian 12 for x86-64, and running the result under qemu.

aarch64='aarch64-unknown-linux-gnu'
# Debian's arm64 packages, unpacked. DEBIAN/ in it lists each one's files and the versions of their symbols.
aarch64_root=$private/aarch64
aarch64_libraries=$aarch64_root/usr/lib/aarch64-linux-gnu:$aarch64_root/lib/aarch64-linux-gnu

# unpack_arm64 NAME PACKAGE...: adds them and all that they depend on to the root, once for each name.
unpack_arm64() {
    local done=$aarch64_root/DEBIAN/$1.complete state=$aarch64_root/apt package part
    shift
    [[ -e $done ]] && return
    download_packages "$state" arm64 'bookworm bookworm-security bookworm-backports' "$@"
    mkdir -p "$aarch64_root/DEBIAN"
    for package in "$state"/archives/*.deb; do
        local list=$aarch64_root/DEBIAN/${package##*/}
        list=${list%_*_*}.list
        [[ -e $list ]] && continue
        dpkg-deb --vextract "$package" "$aarch64_root" >"$state/list"
        for part in shlibs symbols; do
            dpkg-deb --info "$package" "$part" >>"$aarch64_root/DEBIAN/$part" 2>/dev/null || true
        done
        mv "$state/list" "$list"
    done
    rm -r "$state"
    touch "$done"
}

# Provides $aarch64_root/cc, which compiles and links against the root.
need_aarch64_compiler() {
    is_debian_12 || die "cross-building is set up only on Debian 12; elsewhere, build on an aarch64 machine"
    need g++-aarch64-linux-gnu:aarch64-linux-gnu-g++
    unpack_arm64 libraries libclang-cpp22 ocl-icd-libopencl1
    local lib=../usr/lib/aarch64-linux-gnu
    mkdir -p "$aarch64_root/link"
    ln -sf "$lib/libLLVM.so.22.1" "$aarch64_root/link/libLLVM-22.so"
    ln -sf "$lib/libclang-cpp.so.22.1" "$aarch64_root/link/libclang-cpp.so"
    ln -sf "$lib/libOpenCL.so.1" "$aarch64_root/link/libOpenCL.so"
    # It names the root by its full path, which changes when the checkout moves.
    printf '#!/bin/bash\nexec aarch64-linux-gnu-gcc -L%q -Wl,-rpath-link,%q "$@"\n' \
        "$aarch64_root/link" "$aarch64_libraries" >"$aarch64_root/cc"
    chmod +x "$aarch64_root/cc"
}

# cross_cargo COMMAND ARGUMENT...: builds into $target/$aarch64.
cross_cargo() {
    need_aarch64_compiler
    local cargo=(cargo "$1" --locked --target "$aarch64")
    shift
    # `rustup target add` provides this library. Debian's goes only with Debian's compiler.
    if [[ ! -d $(rustc --print target-libdir --target "$aarch64") ]]; then
        apt_install rustc-web
        unpack_arm64 rust "libstd-rust-web-dev=$(dpkg-query -Wf '${Version}' rustc-web)"
        cargo=(env RUSTC=/usr/bin/rustc "${cargo[@]}" --config "target.$aarch64.rustflags=['--sysroot=$aarch64_root/usr']")
    fi
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$aarch64_root/cc "${cargo[@]}" "$@"
}

# emulate PROGRAM ARGUMENT...
emulate() {
    need qemu-user:qemu-aarch64
    qemu-aarch64 -L "$aarch64_root" "$@"
}
