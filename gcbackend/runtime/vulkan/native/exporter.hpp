// Allocates device memory for another API to import.
#pragma once

#include "context.hpp"

namespace gcb {

class Exporter {
public:
    explicit Exporter(vk::PhysicalDevice adapter) : memory_type(first_local_type(adapter)) {
        float priority = 1;
        vk::DeviceQueueCreateInfo queue({}, *compute_family(adapter), 1, &priority);
        const char* extension = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
        checked("opening the device", [&] {
            device = adapter.createDeviceUnique({{}, 1, &queue, 0, nullptr, 1, &extension});
        });
    }

    // A file descriptor, which keeps the memory alive and which the caller owns.
    int allocate(uint64_t bytes) const {
        vk::ExportMemoryAllocateInfo exported(export_kind);
        int descriptor = -1;
        checked("allocating device memory", [&] {
            auto info = vk::MemoryAllocateInfo(bytes, memory_type).setPNext(&exported);
            auto memory = device->allocateMemoryUnique(info);
            descriptor = device->getMemoryFdKHR({*memory, export_kind});
        });
        return descriptor;
    }

private:
    uint32_t memory_type;
    vk::UniqueDevice device;
};

// Two APIs may share memory if these bytes, the device's UUID and then its driver's, are equal.
inline std::string identity(vk::PhysicalDevice adapter) {
    using Ids = vk::PhysicalDeviceIDProperties;
    auto ids = adapter.getProperties2<vk::PhysicalDeviceProperties2, Ids>().get<Ids>();
    return std::string(ids.deviceUUID.begin(), ids.deviceUUID.end())
        .append(ids.driverUUID.begin(), ids.driverUUID.end());
}

}  // namespace gcb
