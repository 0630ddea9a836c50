// Chooses among a device's types of memory.
#pragma once

#include "dispatcher.hpp"

#include <vector>

namespace gcb {

struct MemoryType {
    uint32_t index;
    uint32_t heap;
    uint64_t heap_bytes;
    // Whether buffers of this type stay mapped.
    bool mapped;
    bool cached;
    // If not, the host must flush what it writes, and invalidate what it is about to read.
    bool coherent;
};

using Flag = vk::MemoryPropertyFlagBits;
using Memory = vk::PhysicalDeviceMemoryProperties;

constexpr vk::MemoryPropertyFlags host_coherent = Flag::eHostVisible | Flag::eHostCoherent;
constexpr vk::MemoryPropertyFlags host_cached = Flag::eHostVisible | Flag::eHostCached;

// The first type that grants the earliest wish. It is mapped if that wish was for host access.
inline std::optional<MemoryType> find_type(const Memory& memory, uint32_t allowed,
                                           std::initializer_list<vk::MemoryPropertyFlags> wishes) {
    for (auto wish : wishes)
        for (uint32_t index = 0; index < memory.memoryTypeCount; ++index) {
            auto [flags, heap] = memory.memoryTypes[index];
            if (allowed >> index & 1 && (flags & wish) == wish)
                return MemoryType{index,
                                  heap,
                                  memory.memoryHeaps[heap].size,
                                  bool(wish & Flag::eHostVisible),
                                  bool(flags & Flag::eHostCached),
                                  bool(flags & Flag::eHostCoherent)};
        }
    return {};
}

inline uint32_t types_in_heap(const Memory& memory, uint32_t heap) {
    uint32_t bits = 0;
    for (uint32_t index = 0; index < memory.memoryTypeCount; ++index)
        bits |= uint32_t(memory.memoryTypes[index].heapIndex == heap) << index;
    return bits;
}

// The type that Kompute takes. Vulkan guarantees that there is one.
inline uint32_t first_local_type(vk::PhysicalDevice adapter) {
    return find_type(adapter.getMemoryProperties(), ~0u, {Flag::eDeviceLocal}).value().index;
}

// For tensors: a type from each heap that may hold them, best first. `allowed` has a bit for each
// type that a buffer can have.
inline std::vector<MemoryType> block_types(vk::PhysicalDevice adapter, uint32_t allowed) {
    auto memory = adapter.getMemoryProperties();
    auto own = find_type(memory, allowed, {Flag::eDeviceLocal}).value();
    // A discrete card may map its memory, or use the host's, but every access then crosses the bus.
    auto kind = adapter.getProperties().deviceType;
    if (kind != vk::PhysicalDeviceType::eIntegratedGpu && kind != vk::PhysicalDeviceType::eCpu)
        return {own};

    // All heaps are the same RAM here, and the device's own may be a small part set aside at boot.
    // Mapped blocks are coherent, since a flush of a few bytes would write back their neighbours.
    std::vector<MemoryType> local, host;
    for (uint32_t heap = 0; heap < memory.memoryHeapCount; ++heap) {
        uint32_t bits = allowed & types_in_heap(memory, heap);
        if (find_type(memory, bits, {Flag::eDeviceLocal})) {
            auto type = find_type(memory, bits,
                                  {host_coherent | host_cached, host_coherent, Flag::eDeviceLocal});
            local.insert(heap == own.heap ? local.begin() : local.end(), *type);
        } else if (auto type = find_type(memory, bits, {host_coherent})) {
            // Uncached types are listed first, and spare the GPU a look into the host's caches.
            host.push_back(*type);
        }
    }
    local.insert(local.end(), host.begin(), host.end());
    return local;
}

inline MemoryType staging_type(vk::PhysicalDevice adapter, uint32_t allowed) {
    // The host reads cached memory many times faster. Vulkan guarantees the last of these.
    auto wishes = {host_coherent | host_cached, host_cached, host_coherent};
    return find_type(adapter.getMemoryProperties(), allowed, wishes).value();
}

}  // namespace gcb
