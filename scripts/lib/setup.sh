# shellcheck shell=bash
# The set-up that the scripts share. On Debian 12 it installs what is missing; elsewhere it names it.
# Every step looks before it acts, so running one again costs next to nothing.
# Whatever is not a system package goes under $private, and the system's Mesa is never touched.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
private=$target/setup
# The debug, release and clippy builds then compile the built-ins only once between them.
export CLAST_BUILD_CACHE=${CLAST_BUILD_CACHE:-$target/build-cache}

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

is_debian_12() { grep -qsx 'ID=debian' /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release; }

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        die "sudo is missing; run this as root, then try again: $*"
    fi
}

# retry COMMAND...: for downloads, which fail now and then.
retry() { "$@" || { sleep 5 && "$@"; } || { sleep 20 && "$@"; }; }

# The address from which apt takes Debian 12.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands these.
    apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        awk '$1 ~ /^(bookworm|oldstable|oldoldstable)$/ && !seen++ { print $2 }'
}

# LLVM 22 and a recent Rust come with the security updates, which a root from debootstrap lacks.
enable_security_updates() {
    local mirror list=/etc/apt/sources.list.d/bookworm-security.list
    # shellcheck disable=SC2016 # apt expands this.
    [[ $(apt-get indextargets --no-release-info --format '$(RELEASE)') == *-security* ]] && return
    mirror=$(debian_mirror)
    [[ $mirror ]] || return 0
    say "adding Debian's security updates in $list"
    echo "deb ${mirror%/}-security bookworm-security main" | as_root tee "$list" >/dev/null
}

# Installs those of the named Debian packages that are missing.
apt_install() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
    enable_security_updates
    # One unreachable source makes `update` fail, though the packages may well come from another.
    "${apt[@]}" update || say "apt-get update failed; trying with the lists at hand"
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null || die "could not install ${missing[*]}"
}

# download_packages DIRECTORY ARCHITECTURE SUITES PACKAGE...: downloads them from those of Debian's suites
# into DIRECTORY/archives, with all that they depend on. The system's apt is left as it is.
download_packages() {
    local state=$1 architecture=$2 suites=$3 mirror suite
    shift 3
    mirror=$(debian_mirror)
    [[ $mirror ]] || die "apt's sources name no Debian mirror to take $* from"
    say "fetching $* for $architecture"
    mkdir -p "$state"/{lists,archives}/partial
    : >"$state/status"
    for suite in $suites; do
        [[ $suite == *-security ]] && echo "deb ${mirror%/}-security $suite main" || echo "deb $mirror $suite main"
    done >"$state/sources.list"
    local apt=(retry apt-get -qq -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/nonexistent -o Acquire::Languages=none
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o APT::Sandbox::User=root)
    "${apt[@]}" update >&2
    "${apt[@]}" install --download-only -y --no-install-recommends "$@" >&2
}

# need PACKAGE:PROOF...: a Debian package, and the program, /file, <header> or library.so.N that shows
# that it or its counterpart is there.
need() {
    local item missing=()
    for item; do
        is_provided "${item#*:}" || missing+=("$item")
    done
    ((${#missing[@]})) || return 0
    if is_debian_12; then
        apt_install "${missing[@]%%:*}"
        return
    fi
    echo "error: set-up is automatic only on Debian 12. Install these, then try again:" >&2
    for item in "${missing[@]}"; do
        echo "  ${item#*:} (in Debian's ${item%%:*})" >&2
    done
    exit 1
}

is_provided() {
    case $1 in
    /*) [[ -e $1 ]] ;;
    \<*) printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" | cc -I"$(llvm_config --includedir)" -E - &>/dev/null ;;
    *.so.*) PATH=$PATH:/sbin ldconfig -p | grep -F "$1 " >/dev/null ;;
    *) have "$1" ;;
    esac
}

llvm_config() { llvm-config-22 "$@" 2>/dev/null || llvm-config "$@" 2>/dev/null || echo /nonexistent; }

# rust_is_recent VERSION
rust_is_recent() {
    local found
    have cargo && found=$(rustc --version 2>/dev/null) || return
    found=${found#rustc }
    printf '%s\n' "$1" "${found%% *}" | sort -CV
}

need_rust() {
    local version
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    rust_is_recent "$version" && return
    is_debian_12 || die "Rust $version or later is missing; rustup provides it"
    apt_install rustc-web cargo-web ca-certificates
    PATH=/usr/bin:$PATH
    rust_is_recent "$version" || die "Rust $version or later is missing, and Debian's rustc-web is older"
}

need_build_tools() {
    local items=(g++:c++ "clang-22:$(llvm_config --bindir)/clang" 'llvm-22-dev:<llvm-c/Core.h>'
        'libclang-22-dev:<clang/Basic/Version.h>' libclang-cpp22-dev:libclang-cpp.so.22.1
        'ocl-icd-opencl-dev:<CL/cl.h>' ocl-icd-libopencl1:libOpenCL.so.1 libvulkan1:libvulkan.so.1)
    # Another version of LLVM would pass for some of these, so where we know the packages, we take them all.
    if is_debian_12; then apt_install "${items[@]%%:*}"; else need "${items[@]}"; fi
    [[ $(llvm_config --version) == 22.* ]] || die "LLVM 22 is missing: found no llvm-config of that version"
    need_rust
    retry cargo fetch --locked --quiet
}

# conda_environment NAME PACKAGE...: makes $private/NAME from conda-forge, unless it is complete.
conda_environment() {
    local prefix=$private/$1
    shift
    [[ -e $prefix/complete ]] && return
    have micromamba || return
    say "fetching $* from conda-forge"
    rm -rf "$prefix"
    retry micromamba create -y -q -p "$prefix" -c conda-forge --override-channels "$@" >/dev/null &&
        touch "$prefix/complete"
}

# Fetches lavapipe 26 into $private/lavapipe. Where an application has already loaded Debian's older XCB libraries
# (FFmpeg, darktable, anything with GL), lavapipe would miss symbols, so it names its own by their full file names.
conda_lavapipe() {
    local lib=$private/lavapipe/lib name xcb
    conda_environment lavapipe 'mesa-lavapipe=26' patchelf || return
    for name in libxcb-dri3.so.0 libxcb-present.so.0; do
        xcb=$(basename "$(realpath "$lib/$name")")
        grep -qF "$xcb" "$lib/libvulkan_lvp.so" && continue
        # The file may be a hard link into micromamba's cache, which must stay as it is.
        "$lib/../bin/patchelf" --replace-needed "$name" "$xcb" --output "$lib/patched" "$lib/libvulkan_lvp.so" &&
            mv "$lib/patched" "$lib/libvulkan_lvp.so" || return
    done
}

# Provides the system's GL, an X server, and beside lavapipe 26 the GL of the same build, which can import its memory.
need_gl() {
    local prefix=$private/lavapipe
    need 'libegl-dev:<EGL/egl.h>' 'libgl-dev:<GL/glx.h>' libopengl-dev:libOpenGL.so.0 libegl-mesa0:libEGL_mesa.so.0 \
        libglx-mesa0:libGLX_mesa.so.0 xvfb:Xvfb
    [[ ${VK_DRIVER_FILES:-} == "$prefix"/* ]] || return 0
    [[ -e $prefix/lib/libEGL_mesa.so.0 ]] ||
        retry micromamba install -y -q -p "$prefix" -c conda-forge --override-channels --freeze-installed mesa-llvmpipe >/dev/null
    export CLTEST_TWIN_GL=$prefix/lib
}

# Unpacks lavapipe from Debian's backports into $private/backports, with an apt state of its own.
backports_lavapipe() {
    local prefix=$private/backports mirror
    [[ -e $prefix/lavapipe.json ]] && return
    is_debian_12 || die "found no usable Vulkan device. Install your GPU's Vulkan driver, or lavapipe 25 or later" \
        "(Mesa), or micromamba, through which this script fetches lavapipe"
    apt_install libllvm15 libdrm2 libexpat1 libwayland-client0 libx11-xcb1 libxcb-dri3-0 libxcb-present0 \
        libxcb-randr0 libxcb-shm0 libxcb-sync1 libxcb-xfixes0 libxshmfence1 libzstd1
    mirror=$(debian_mirror)
    [[ $mirror ]] || die "apt's sources name no Debian mirror to take bookworm-backports from"
    say "fetching lavapipe from bookworm-backports"
    rm -rf "$prefix"
    mkdir -p "$prefix/lists/partial"
    echo "deb $mirror bookworm-backports main" >"$prefix/sources.list"
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$prefix/sources.list" -o Dir::Etc::SourceParts=/nonexistent
        -o "Dir::State::Lists=$prefix/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
        -o APT::Sandbox::User=root)
    (cd "$prefix" && retry "${apt[@]}" update && retry "${apt[@]}" download mesa-vulkan-drivers/bookworm-backports &&
        dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards --transform 's,.*/,,' '*/libvulkan_lvp.so') ||
        die "could not fetch lavapipe from bookworm-backports"
    rm -r "$prefix/lists" "$prefix"/*.deb
    echo '{"file_format_version": "1.0.0", "ICD": {"api_version": "1.4.0", "library_path": "./libvulkan_lvp.so"}}' \
        >"$prefix/lavapipe.json"
}

# Points VK_DRIVER_FILES at a private lavapipe.
use_lavapipe() {
    if conda_lavapipe; then
        VK_DRIVER_FILES=$private/lavapipe/share/vulkan/icd.d/lvp_icd.$(uname -m).json
    else
        backports_lavapipe
        VK_DRIVER_FILES=$private/backports/lavapipe.json
    fi
    export VK_DRIVER_FILES
}

# need_device PROFILE: keeps the user's choice of Vulkan driver, or else the system's if the clast
# built in that profile runs on it, and otherwise uses a private lavapipe.
need_device() {
    local clast=$target/$1/clast
    [[ ${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-} ]] && return
    "$clast" run -- "$clast" doctor &>/dev/null && return
    use_lavapipe
    say "no usable GPU, so using lavapipe: export VK_DRIVER_FILES=$(printf %q "$VK_DRIVER_FILES")"
}

# Provides Khronos's validation layer and spirv-val, or stops. Only CLTEST_VALIDATION=off goes on without.
need_validation() {
    local layers=${VK_ADD_LAYER_PATH:-/nonexistent} prefix=$private/validation
    if [[ ${CLTEST_VALIDATION:-} == off ]]; then
        say "NOT VALIDATING Vulkan or SPIR-V, since CLTEST_VALIDATION=off"
        need spirv-tools:spirv-as
        return
    fi
    have spirv-val && grep -qs VK_LAYER_KHRONOS_validation "${layers%%:*}"/*.json && return
    if ! conda_environment validation spirv-tools vulkan-validation-layers; then
        ! is_debian_12 || die "Debian 12's validation layer and spirv-val are too old. Install micromamba, with which this" \
            "script fetches new ones, or set CLTEST_VALIDATION=off to test without them"
        need spirv-tools:spirv-val vulkan-validationlayers:/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json
        return
    fi
    # The manifest names its library by file name alone, which the dynamic linker would not find.
    mkdir -p "$prefix/layers" "$prefix/tools"
    sed 's,"library_path": ","library_path": "../lib/,' \
        "$prefix/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" >"$prefix/layers/validation.json"
    ln -sf "$prefix"/bin/spirv-* "$prefix/tools/"
    export VK_ADD_LAYER_PATH=$prefix/layers PATH=$prefix/tools:$PATH
    # A system's Vulkan driver would first load the system's C++ library, which is too old for the layer.
    export CLTEST_PRELOAD=$prefix/lib/libstdc++.so.6
}

# python_environment NAME REQUIREMENT...: makes the virtual environment $private/NAME.
python_environment() {
    local prefix=$private/$1
    shift
    [[ -e $prefix/complete && $(<"$prefix/complete") == "$*" ]] && return
    need python3:python3
    python3 -c 'import ensurepip' 2>/dev/null || need python3-venv:ensurepip
    say "fetching $*"
    python3 -m venv "$prefix"
    retry "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@"
    echo "$*" >"$prefix/complete"
}
