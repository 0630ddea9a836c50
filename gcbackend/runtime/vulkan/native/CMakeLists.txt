cmake_minimum_required(VERSION 3.18...3.30)
project(gcbackend LANGUAGES CXX)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(fetched "${CMAKE_CURRENT_BINARY_DIR}/fetched")
execute_process(
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/fetch_kompute.py" "${fetched}"
  RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "Kompute's source could not be fetched; the reason is above.")
endif()
set(kompute "${fetched}/kp-0.9.0")
set(external "${fetched}/kp-0.8.1/external")

nanobind_add_module(_native STABLE_ABI NOMINSIZE
  batch.cpp context.cpp dispatcher.cpp module.cpp queue.cpp
  "${kompute}/src/Algorithm.cpp" "${kompute}/src/Sequence.cpp" "${kompute}/src/Tensor.cpp")
target_include_directories(_native SYSTEM PRIVATE
  "${kompute}/src/include" "${external}/Vulkan-Headers/include" "${external}/fmt/include")
target_compile_definitions(_native PRIVATE
  VULKAN_HPP_DISPATCH_LOADER_DYNAMIC=1 KOMPUTE_OPT_LOG_LEVEL_DISABLED=1 FMT_HEADER_ONLY NOMINMAX)
target_compile_features(_native PRIVATE cxx_std_17)
target_link_libraries(_native PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Parsing vulkan.hpp takes most of the time, so it is done once.
set_target_properties(_native PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(NOT MSVC)
  # Kompute ignores results, which the dispatcher's entries note.
  target_compile_options(_native PRIVATE -Wno-unused-result -Wno-nonnull)
endif()

install(TARGETS _native LIBRARY DESTINATION gcbackend/runtime/vulkan)
# tools/release names these two for the Windows wheel.
if(GCBACKEND_GLSLANG)
  install(DIRECTORY "${GCBACKEND_GLSLANG}/compiler" DESTINATION gcbackend)
  install(DIRECTORY "${GCBACKEND_GLSLANG}/licenses" DESTINATION "${SKBUILD_METADATA_DIR}")
endif()
if(GCBACKEND_MINGW_LICENSE)
  install(FILES "${GCBACKEND_MINGW_LICENSE}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses/mingw-w64")
endif()
if(SKBUILD_METADATA_DIR)
  set(licenses "${SKBUILD_METADATA_DIR}/licenses")
  install(FILES "${kompute}/LICENSE" DESTINATION "${licenses}/kompute")
  install(FILES "${external}/Vulkan-Headers/LICENSE.txt" DESTINATION "${licenses}/Vulkan-Headers")
  install(FILES "${external}/fmt/LICENSE.rst" DESTINATION "${licenses}/fmt")

  # nanobind keeps its licence in its package's metadata.
  file(GLOB_RECURSE nanobind_license "${NB_DIR}/../nanobind-*.dist-info/LICENSE")
  list(GET nanobind_license 0 nanobind_license)
  install(FILES "${nanobind_license}" DESTINATION "${licenses}/nanobind")
  # The hash map that it bundles has one only as each header's first comment.
  file(READ "${NB_DIR}/ext/robin_map/include/tsl/robin_map.h" header)
  string(FIND "${header}" "#ifndef" length)
  string(SUBSTRING "${header}" 0 ${length} notice)
  file(WRITE "${fetched}/robin-map/LICENSE" "${notice}")
  install(FILES "${fetched}/robin-map/LICENSE" DESTINATION "${licenses}/robin-map")
endif()
