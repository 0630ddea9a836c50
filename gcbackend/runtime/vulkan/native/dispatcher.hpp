// Kompute calls Vulkan through one table of functions. Entries of our own in that table make up
// for what it lacks: it drops results, makes a fence for each submit, cannot choose memory, and
// starts each pipeline cache empty.
#pragma once

#include <kompute/Core.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gcb {

// How memory is handed to another API.
constexpr auto export_kind = vk::ExternalMemoryHandleTypeFlagBits::eOpaqueFd;

// These are raised in Python under their own names.
struct DeviceError : std::runtime_error {
    using runtime_error::runtime_error;
};
struct MemoryError : std::runtime_error {
    using runtime_error::runtime_error;
};
struct RefusedShaderError : std::runtime_error {
    using runtime_error::runtime_error;
};

// What this thread's next calls into Kompute should do, and how they went.
struct Steering {
    // While this is an error, further calls are skipped.
    VkResult failure = VK_SUCCESS;
    // Whether that failure is the driver's verdict on a shader.
    bool refused = false;
    // Stands in for a fence that Kompute would create or destroy.
    VkFence fence = VK_NULL_HANDLE;
    std::optional<uint32_t> memory_type;
    // Whether another API may import the next buffer's memory.
    bool exports = false;
    VkDeviceMemory allocated = VK_NULL_HANDLE;
    uint64_t allocated_bytes = 0;
    // What a new pipeline cache starts with, and the one last made.
    std::string_view cache_data;
    VkPipelineCache cache = VK_NULL_HANDLE;
};
extern thread_local Steering steering;

// For tests: the call this many from now, on any thread, gives this result in the driver's place.
// Returns what was left of the last countdown.
int inject_fault(int countdown, int result);

// True in the child of a process that has used Vulkan. Any call to the driver may hang there.
extern bool forked;

// Opens a Vulkan loader, and returns an instance that is never destroyed.
vk::Instance open_instance(const std::string& loader);

// vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, which is newer than our headers. May be null.
using ListMatrices = VkResult(VKAPI_PTR*)(VkPhysicalDevice, uint32_t* count, void* properties);
inline ListMatrices list_matrices;

[[noreturn]] void throw_failure(const Steering& outcome, const char* doing);

// Runs `calls` with fresh steering, and raises the first failure among them.
template <typename Calls> void checked(const char* doing, Calls&& calls) {
    steering = {};
    try {
        calls();
    } catch (const vk::SystemError& error) {
        steering.failure = VkResult(error.code().value());
    } catch (const std::runtime_error&) {
        if (!steering.failure) throw;
    }
    if (Steering outcome = std::exchange(steering, {}); outcome.failure)
        throw_failure(outcome, doing);
}

// Like make_shared, but a forked child never runs the destructor.
template <typename T, typename... Arguments> std::shared_ptr<T> make(Arguments&&... arguments) {
    return {new T(std::forward<Arguments>(arguments)...), [](T* object) {
                if (!forked) delete object;
            }};
}

}  // namespace gcb
