// What Mesa's build system would define for Intel's shim.
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#define MAJOR_IN_SYSMACROS
#define MESA_GIT_SHA1 ""
#define NDEBUG
#define PACKAGE_VERSION ""
#define USE_GCC_ATOMIC_BUILTINS

// The chip is always named, and never described in a file.
#define intel_device_info_from_json(path, info) 0
