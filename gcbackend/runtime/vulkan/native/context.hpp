// An open Vulkan device, and the buffers and pipelines made on it.
#pragma once

#include "dispatcher.hpp"
#include "memory.hpp"

#include <kompute/Algorithm.hpp>
#include <kompute/Tensor.hpp>

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

namespace gcb {

// The most that every Vulkan device accepts.
constexpr uint32_t parameter_bytes = 128;

// Kompute's objects share ownership of `device`, so they may be destroyed in any order.
struct Context : std::enable_shared_from_this<Context> {
    explicit Context(vk::PhysicalDevice adapter);

    std::shared_ptr<vk::PhysicalDevice> physical;
    std::shared_ptr<vk::Device> device;
    std::shared_ptr<vk::Queue> queue;
    uint32_t family;
    // Zero if the queue has no clock.
    uint32_t timestamp_bits;
    std::vector<MemoryType> block_types;
    MemoryType staging_type;
    // Whether the host can reach some blocks directly.
    bool maps_blocks;
    // Flushes and invalidations cover whole multiples of this.
    uint64_t atom_bytes;
    std::array<std::atomic<uint64_t>, VK_MAX_MEMORY_HEAPS> heap_use{};
    std::atomic<uint32_t> allocations = 1;
    // An Algorithm must be built on tensors. Launches bind their own ranges in its place.
    std::shared_ptr<kp::Tensor> placeholder;
    // Guards `queue`, `loss` and every Queue. Nobody waits for the GIL while holding it.
    std::mutex mutex;
    std::atomic<bool> lost = false;
    std::string loss;
};

struct Buffer : std::enable_shared_from_this<Buffer> {
    Buffer(Context& context, uint32_t bytes, const MemoryType& type, bool exports = false);
    ~Buffer();

    // After the host has written these bytes, and before it reads them. Both act on whole atoms,
    // so the rest of those must be in nobody's use.
    void flush(uint64_t start, uint64_t count) const;
    void invalidate(uint64_t start, uint64_t count) const;
    // Whether staging would make the host's reads no quicker.
    bool host_reads() const { return mapped && (type.cached || !context->staging_type.cached); }
    // A file descriptor, which the caller owns. The buffer must have been made with `exports`.
    int export_memory() const;

    std::shared_ptr<Context> context;
    std::shared_ptr<kp::Tensor> tensor;
    vk::Buffer handle;
    vk::DeviceMemory memory;
    uint64_t memory_bytes;
    MemoryType type;
    char* mapped = nullptr;
    uint32_t bytes;
    bool exports;
    // The ticket of the last batch that touches it.
    uint64_t last_use = 0;
};

// A buffer for tensors, in the best heap that has room.
std::shared_ptr<Buffer> new_block(Context& context, uint32_t bytes, bool exports);

struct Pipeline : std::enable_shared_from_this<Pipeline> {
    // `saved` is empty, or what `cache_data` gave on the same device and driver.
    Pipeline(const Context& context, const std::vector<uint32_t>& spirv, uint32_t bindings,
             std::string_view saved);

    // The contents of its own pipeline cache. Empty if the driver does not give them.
    std::string cache_data() const;

    std::shared_ptr<vk::Device> device;
    kp::Algorithm algorithm;
    // The Algorithm owns it.
    vk::PipelineCache cache;
    // Twins of the layouts that the Algorithm keeps to itself.
    vk::UniqueDescriptorSetLayout set_layout;
    vk::UniquePipelineLayout layout;
};

// A queue family that can run compute shaders. One without graphics answers sooner.
std::optional<uint32_t> compute_family(vk::PhysicalDevice adapter);

bool has_extension(vk::PhysicalDevice adapter, const char* name);

// The optional types of number that a device has, all of which a Context enables.
struct NumberFeatures {
    explicit NumberFeatures(vk::PhysicalDevice adapter);
    NumberFeatures(const NumberFeatures&) = delete;

    // The others are chained to this one.
    vk::PhysicalDeviceFeatures2 core;
    vk::PhysicalDeviceShaderFloat16Int8Features arithmetic;
    vk::PhysicalDevice16BitStorageFeatures storage16;
    vk::PhysicalDevice8BitStorageFeatures storage8;
    vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures subgroups;
    // Cooperative matrices need this memory model. Shaders that do not ask for it keep their own.
    vk::PhysicalDeviceVulkanMemoryModelFeatures memory_model;
    // VkPhysicalDeviceCooperativeMatrixFeaturesKHR, which is newer than our headers.
    struct {
        uint32_t type = 1000506000;
        void* pNext = nullptr;
        VkBool32 cooperativeMatrix = false, robustBufferAccess = false;
    } matrices;
    std::vector<const char*> extensions;
};

}  // namespace gcb
