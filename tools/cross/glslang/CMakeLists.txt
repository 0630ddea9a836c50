# glslang as one DLL, for the Windows wheel. GLSLANG is the folder of its source.
cmake_minimum_required(VERSION 3.22)
project(glslang_dll LANGUAGES C CXX)

# The optimiser is another project, SPIRV-Tools, with five times as many files to compile.
foreach(option BUILD_EXTERNAL ENABLE_GLSLANG_BINARIES ENABLE_HLSL ENABLE_OPT)
  set(${option} OFF CACHE BOOL "")
endforeach()
add_subdirectory("${GLSLANG}" glslang EXCLUDE_FROM_ALL)

add_library(dll SHARED "${GLSLANG}/glslang/stub.cpp" exports.def)
get_target_property(version glslang VERSION)
set_target_properties(dll PROPERTIES PREFIX "" OUTPUT_NAME "glslang-${version}")
target_link_libraries(dll PRIVATE glslang glslang-default-resource-limits)
target_link_options(dll PRIVATE -s)

install(TARGETS dll RUNTIME DESTINATION compiler)
install(FILES "${GLSLANG}/LICENSE.txt" DESTINATION licenses/glslang)
