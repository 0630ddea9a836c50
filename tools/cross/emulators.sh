# Runs other systems' Pythons. Each start_SYSTEM makes ./environment, a new virtual environment,
# sets `apis` to the devices to test, and defines `run PROGRAM ARGUMENT...` for that environment.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

make_qemu() {
    debian trixie amd64 download qemu-user
    dpkg-deb --fsys-tarfile ./*.deb | tar --extract --strip-components=3 ./usr/bin/qemu-aarch64
    rm ./*.deb
}

make_aarch64_debian() {
    unpack trixie arm64 python3-venv libvulkan1 mesa-vulkan-drivers libegl1 libgles2 libegl-mesa0
    ln -s usr/lib lib
}

# emulated FILE: makes FILE a program that is Arm's Python, and takes itself to be FILE.
emulated() {
    local debian=$work/aarch64_debian
    rm -f "$1"
    # The plain processor is much quicker to emulate than one with pointer authentication.
    printf '#!/bin/bash\nexec %q -cpu cortex-a72 -L %q -0 "$0" %q "$@"\n' \
        "$work/qemu/qemu-aarch64" "$debian" "$debian/usr/bin/python3" >"$1"
    chmod +x "$1"
}

start_aarch64() {
    provide qemu
    provide aarch64_debian
    local debian=$work/aarch64_debian
    export VK_DRIVER_FILES=$debian/usr/share/vulkan/icd.d/lvp_icd.json
    export __EGL_VENDOR_LIBRARY_DIRS=$debian/usr/share/glvnd/egl_vendor.d
    export MESA_SHADER_CACHE_DIR=$work/mesa_cache
    emulated "$debian/usr/bin/python"
    "$debian/usr/bin/python" -m venv --without-pip environment
    emulated environment/bin/python
    apis=vulkan:llvmpipe,gles
    run() { "$PWD/environment/bin/$1" "${@:2}"; }
}

make_wine() {
    unpack host amd64 wine64 xvfb libvulkan1 mesa-vulkan-drivers
    # Debian's packages expect to be installed. These let them run from here.
    ln -sf wineserver64 usr/lib/wine/wineserver
    cp usr/x86_64-w64-mingw32/lib/zlib1.dll usr/lib/x86_64-linux-gnu/wine/x86_64-windows
    sed -i 's|/usr/bin\x00|././././\x00|' usr/bin/Xvfb
}

# Python cannot start in Wine with a file or a terminal for its streams, so they are pipes.
wine() {
    : | "$work/wine/usr/lib/wine/wine64" "$@" 2>&1 | cat
}

start_windows() {
    provide wine
    provide windows_python
    # Wine's WMI hangs Python's `platform`, which does without if this is missing.
    rm -f "$work/windows_python/DLLs/_wmi.pyd"
    export LD_LIBRARY_PATH=$work/wine/usr/lib/x86_64-linux-gnu WINEPREFIX=$work/wine/prefix
    export VK_DRIVER_FILES=$work/wine/usr/share/vulkan/icd.d/lvp_icd.x86_64.json
    export MESA_SHADER_CACHE_DIR=$work/mesa_cache WINEDEBUG=-all
    # Or Wine would offer to download Mono and Gecko, and add itself to the user's menus.
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='

    # Wine has Vulkan only where it has a screen.
    local display
    exec {display}< <(cd "$work/wine/usr/bin" && exec ./Xvfb -displayfd 1 -nolisten tcp -noreset)
    trap "kill $!; '$work/wine/usr/lib/wine/wineserver' --kill || true" EXIT
    read -r -u "$display" display || fail "Xvfb did not start"
    export DISPLAY=:$display
    install -Dt "$WINEPREFIX/drive_c/windows/system32" \
        "$work/wine/usr/x86_64-w64-mingw32/lib/zlib1.dll"
    # Started by a program, Wine's services would hold that program's pipe open.
    "$work/wine/usr/lib/wine/wineserver" --persistent
    "$work/wine/usr/lib/wine/wine64" wineboot.exe &>/dev/null

    wine "$work/windows_python/python.exe" -m venv --without-pip environment
    apis=vulkan:llvmpipe
    run() { wine "$PWD/environment/Scripts/$1.exe" "${@:2}"; }
}
