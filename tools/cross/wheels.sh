# Cross-compiles wheels. Each function takes an sdist, and a folder for the wheel.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

make_mingw() {
    unpack host amd64 g++-mingw-w64-x86-64-posix
}

make_glslang() {
    pip install --target build/tools cmake ninja
    (cd build && debian trixie amd64 source --download-only glslang)
    mkdir build/glslang
    tar --extract --file build/*.orig.tar.* --directory build/glslang --strip-components=1
    PATH=$PWD/build/tools/cmake/data/bin:$PWD/build/tools/bin:$work/mingw/usr/bin:$PATH
    cmake -S "$root/tools/cross/glslang" -B build/objects -G Ninja --log-level=WARNING \
        --toolchain "$root/tools/cross/windows.cmake" -DGLSLANG="$PWD/build/glslang" \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG"
    cmake --build build/objects --parallel "$(nproc)"
    cmake --install build/objects --prefix .
    rm -r build
}

make_aarch64_gcc() {
    unpack host amd64 g++-aarch64-linux-gnu
}

# cross_compile TOOLCHAIN PLATFORM SDIST FOLDER [NAME=VALUE...]: the last are for CMake.
cross_compile() {
    local defines=("CMAKE_TOOLCHAIN_FILE=$root/tools/cross/$1.cmake" "${@:5}")
    _PYTHON_HOST_PLATFORM=$2 "$python" -m pip wheel --quiet --no-deps --no-cache-dir \
        --wheel-dir "$4" "${defines[@]/#/--config-settings=cmake.define.}" "$3"
}

aarch64_wheel() {
    provide python
    provide aarch64_gcc
    local gcc=$work/aarch64_gcc
    # Python's headers serve as they are: the stable ABI is the same on both processors.
    PATH=$gcc/usr/bin:$PATH LD_LIBRARY_PATH=$gcc/usr/lib/x86_64-linux-gnu CXXFLAGS=--sysroot=$gcc \
        cross_compile aarch64 linux-aarch64 "$@"
}

windows_wheel() {
    provide python
    provide windows_python
    provide mingw
    provide glslang "$root"/tools/cross/{windows.cmake,glslang/*}
    local target=$work/windows_python
    PATH=$work/mingw/usr/bin:$PATH cross_compile windows win-amd64 "$@" \
        Python_INCLUDE_DIR="$target/include" \
        Python_LIBRARY="$target/libs/python${python_version/./}.lib" \
        Python_SABI_LIBRARY="$target/libs/python3.lib" \
        GCBACKEND_GLSLANG="$work/glslang" \
        GCBACKEND_MINGW_LICENSE="$work/mingw/usr/share/doc/mingw-w64-common/copyright"
}
