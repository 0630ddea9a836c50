# Unpacks Mesa's drivers and their no-op kernels (drm-shim), and what Arm's need to run here.
# The folder is not shared with the cross builds, which would empty it under a running check.
GCBACKEND_CROSS_DIR=${GCBACKEND_VENDORS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/gcbackend-vendors}
source "$(dirname "${BASH_SOURCE[0]}")/../cross/emulators.sh"
source "$root/tools/cross/wheels.sh"

# mesa ARCHITECTURE PACKAGE...: the backported Mesa, over the packages that it and these need.
mesa() {
    debian trixie-backports "$1" download \
        mesa-drm-shim mesa-vulkan-drivers mesa-libgallium libegl-mesa0 libgbm1
    unpack trixie "$1" ./*.deb libegl1 libgles2 "${@:2}"
    for package in ./*.deb; do dpkg-deb --extract "$package" .; done
    rm ./*.deb
    ln -s usr/lib lib
}

make_amd64() {
    mesa amd64 libdrm-dev python3-mako
}

make_arm64() {
    mesa arm64 python3
}

# Debian packages every shim but Intel's, so that one is compiled from Mesa's source.
make_intel_shim() {
    local usr=$work/amd64/usr
    debian trixie-backports amd64 source --download-only mesa
    mkdir -p source made/intel/dev
    tar --extract --file mesa_*.orig.tar.xz --directory source --strip-components=1 \
        --wildcards --no-wildcards-match-slash '*/include' '*/src/'{c11,compiler,drm-shim,intel,util}
    local src=source/src made=made/intel/dev
    export PYTHONPATH=$usr/lib/python3/dist-packages
    "$PYTHON" $src/intel/dev/intel_device_info_gen_h.py $made/intel_device_info_gen.h
    "$PYTHON" $src/intel/dev/gen_wa_helpers.py $src/intel/dev/mesa_defs.json $made/intel_wa.{h,c}
    touch made/git_sha1.h $made/intel_device_info_serialize.h
    # Mesa's logger would bring much of the rest along.
    echo 'void mesa_log() {}' >made/log.c
    local has=(ENDIAN_H FUNC_ATTRIBUTE_{PACKED,VISIBILITY} LINUX_FUTEX_H MEMFD_CREATE PTHREAD
        SECURE_GETENV STRUCT_TIMESPEC SYSCONF SYS_SYSMACROS_H)
    local folders=(made made/intel $made source/include $src $src/{intel,intel/dev,util})
    gcc -shared -fPIC -w -fvisibility=hidden -ffunction-sections -fdata-sections \
        -include "$root/tools/mesa/intel_shim.h" "${has[@]/#/-DHAVE_}" "${folders[@]/#/-I}" \
        -I"$usr/include/libdrm" -idirafter "$usr/include" \
        $src/intel/tools/intel_noop_drm_shim.c $made/intel_wa.c made/log.c \
        $src/intel/dev/{,i915/}intel_device_info.c $src/intel/dev/intel_debug.c \
        $src/drm-shim/{device,drm_shim}.c $src/c11/impl/{threads_posix,time}.c \
        $src/util/{anon_file,futex,hash_table,os_file,os_misc,ralloc,set,simple_mtx,vma}.c \
        $src/util/u_{call_once,debug}.c "$usr/lib/x86_64-linux-gnu/libdrm.so.2" -lm \
        -Wl,--gc-sections,-z,defs,--allow-shlib-undefined -o libintel_noop_drm_shim.so
    rm -r source made mesa_*
}

# Of this gcbackend only the extension module is used. The rest comes from the checkout.
make_arm64_packages() {
    aarch64_wheel "$root" dist
    pip install --target . --python-version=3.13 --only-binary=:all: \
        --platform={linux,manylinux2014,manylinux_2_28}_aarch64 dist/*.whl
}

provide_amd64() {
    provide amd64
    provide intel_shim "$root/tools/mesa/intel_shim.h"
}

provide_arm64() {
    provide qemu
    provide arm64
    provide arm64_packages "$root"/gcbackend/runtime/vulkan/native/*.*
}
