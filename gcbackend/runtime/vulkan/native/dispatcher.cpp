#include "dispatcher.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#endif

VULKAN_HPP_DEFAULT_DISPATCH_LOADER_DYNAMIC_STORAGE

namespace gcb {

thread_local Steering steering;
bool forked = false;

namespace {

using Table = vk::DispatchLoaderDynamic;
Table& table = VULKAN_HPP_DEFAULT_DISPATCHER;
Table driver;

std::atomic<int> fault_countdown = 0;
std::atomic<VkResult> fault_result = VK_SUCCESS;

// A failed call leaves its outputs undefined, and Kompute destroys whatever handle it finds there.
template <typename Argument> void clear_output(Argument) {}
template <typename Object> void clear_output(Object** handle) { *handle = nullptr; }
// On 32-bit systems, most handles are integers.
[[maybe_unused]] void clear_output(uint64_t* handle) { *handle = 0; }

// An entry that notes a failure, and does nothing after one. Entries must not throw.
template <auto entry> struct Noting;
template <typename Result, typename... Arguments, Result (VKAPI_PTR* Table::*entry)(Arguments...)>
struct Noting<entry> {
    static Result VKAPI_CALL call(Arguments... arguments) {
        if constexpr (std::is_void_v<Result>) {
            if (!steering.failure) (driver.*entry)(arguments...);
        } else {
            if (steering.failure) return steering.failure;
            bool injected = fault_countdown > 0 && !--fault_countdown;
            VkResult result = injected ? fault_result.load() : (driver.*entry)(arguments...);
            if (result >= VK_SUCCESS) return result;
            (clear_output(arguments), ...);
            return steering.failure = result;
        }
    }
};

template <auto... entries> void note_failures() { ((table.*entries = Noting<entries>::call), ...); }

VkResult VKAPI_CALL create_fence(VkDevice device, const VkFenceCreateInfo* info,
                                 const VkAllocationCallbacks* allocator, VkFence* fence) {
    if (!steering.fence) return Noting<&Table::vkCreateFence>::call(device, info, allocator, fence);
    *fence = steering.fence;
    return VK_SUCCESS;
}

void VKAPI_CALL destroy_fence(VkDevice device, VkFence fence,
                              const VkAllocationCallbacks* allocator) {
    if (fence != steering.fence) driver.vkDestroyFence(device, fence, allocator);
}

VkResult VKAPI_CALL create_command_pool(VkDevice device, const VkCommandPoolCreateInfo* info,
                                        const VkAllocationCallbacks* allocator,
                                        VkCommandPool* pool) {
    VkCommandPoolCreateInfo reusable = *info;
    reusable.flags |= VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
    return Noting<&Table::vkCreateCommandPool>::call(device, &reusable, allocator, pool);
}

// A Sequence frees its buffer even if it got no pool. Destroying the pool does that anyway.
void VKAPI_CALL free_command_buffers(VkDevice, VkCommandPool, uint32_t, const VkCommandBuffer*) {}

VkResult VKAPI_CALL create_buffer(VkDevice device, const VkBufferCreateInfo* info,
                                  const VkAllocationCallbacks* allocator, VkBuffer* buffer) {
    VkBufferCreateInfo copyable = *info;
    copyable.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    vk::ExternalMemoryBufferCreateInfo external(export_kind);
    if (steering.exports) copyable.pNext = &external;
    return Noting<&Table::vkCreateBuffer>::call(device, &copyable, allocator, buffer);
}

VkResult VKAPI_CALL allocate_memory(VkDevice device, const VkMemoryAllocateInfo* info,
                                    const VkAllocationCallbacks* allocator,
                                    VkDeviceMemory* memory) {
    VkMemoryAllocateInfo steered = *info;
    steered.memoryTypeIndex = steering.memory_type.value_or(info->memoryTypeIndex);
    vk::ExportMemoryAllocateInfo exported(export_kind);
    if (steering.exports) steered.pNext = &exported;
    VkResult result = Noting<&Table::vkAllocateMemory>::call(device, &steered, allocator, memory);
    steering.allocated = *memory;
    steering.allocated_bytes = info->allocationSize;
    return result;
}

// For the result of a call that compiles. Mesa's drivers report a failed compile as a lack of host
// memory, so only the device's own troubles are not the shader's.
VkResult judge_compile(VkResult result) {
    steering.failure = result;
    steering.refused =
        result && result != VK_ERROR_OUT_OF_DEVICE_MEMORY && result != VK_ERROR_DEVICE_LOST;
    return result;
}

VkResult VKAPI_CALL create_shader_module(VkDevice device, const VkShaderModuleCreateInfo* info,
                                         const VkAllocationCallbacks* allocator,
                                         VkShaderModule* module) {
    if (steering.failure) return steering.failure;
    return judge_compile(
        Noting<&Table::vkCreateShaderModule>::call(device, info, allocator, module));
}

VkResult VKAPI_CALL create_pipeline_cache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                                          const VkAllocationCallbacks* allocator,
                                          VkPipelineCache* cache) {
    if (steering.failure) return steering.failure;
    VkPipelineCacheCreateInfo filled = *info;
    filled.initialDataSize = steering.cache_data.size();
    filled.pInitialData = filled.initialDataSize ? steering.cache_data.data() : nullptr;
    VkResult result =
        Noting<&Table::vkCreatePipelineCache>::call(device, &filled, allocator, cache);
    steering.cache = *cache;
    return filled.initialDataSize ? judge_compile(result) : result;
}

// Kompute makes one at a time.
VkResult VKAPI_CALL create_pipeline(VkDevice device, VkPipelineCache cache, uint32_t count,
                                    const VkComputePipelineCreateInfo* info,
                                    const VkAllocationCallbacks* allocator, VkPipeline* pipeline) {
    if (steering.failure) return steering.failure;
    VkResult result = Noting<&Table::vkCreateComputePipelines>::call(device, cache, count, info,
                                                                     allocator, pipeline);
    // A driver may also refuse with a result that is no error, such as VK_INCOMPLETE.
    return judge_compile(!result && !*pipeline ? VK_ERROR_UNKNOWN : result);
}

void install_entries() {
    driver = table;
    note_failures<&Table::vkGetBufferMemoryRequirements, &Table::vkBindBufferMemory,
                  &Table::vkMapMemory, &Table::vkCreateDescriptorPool,
                  &Table::vkCreateDescriptorSetLayout, &Table::vkAllocateDescriptorSets,
                  &Table::vkUpdateDescriptorSets, &Table::vkCreatePipelineLayout,
                  &Table::vkFlushMappedMemoryRanges, &Table::vkInvalidateMappedMemoryRanges,
                  &Table::vkAllocateCommandBuffers,
                  &Table::vkBeginCommandBuffer, &Table::vkEndCommandBuffer, &Table::vkQueueSubmit,
                  &Table::vkWaitForFences, &Table::vkGetFenceStatus, &Table::vkResetFences,
                  &Table::vkCreateDevice, &Table::vkCreateQueryPool,
                  &Table::vkGetQueryPoolResults>();
    table.vkCreateFence = create_fence;
    table.vkDestroyFence = destroy_fence;
    table.vkCreateCommandPool = create_command_pool;
    table.vkFreeCommandBuffers = free_command_buffers;
    table.vkCreateBuffer = create_buffer;
    table.vkAllocateMemory = allocate_memory;
    table.vkCreateShaderModule = create_shader_module;
    table.vkCreatePipelineCache = create_pipeline_cache;
    table.vkCreateComputePipelines = create_pipeline;
}

}  // namespace

vk::Instance open_instance(const std::string& loader) {
    vk::Instance instance;
    checked("opening Vulkan", [&] {
        try {
            auto* library = new vk::DynamicLoader(loader);
            table.init(library->getProcAddress<PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr"));
        } catch (const std::runtime_error&) {
            throw DeviceError("the Vulkan loader " + loader + " could not be opened");
        }
        vk::ApplicationInfo application("gcbackend", 0, "Kompute", 0, VK_API_VERSION_1_1);
        vk::InstanceCreateInfo info({}, &application);
        // Loaders hide MoltenVK unless asked. The extension is newer than our headers.
        const char* portability = "VK_KHR_portability_enumeration";
        for (const auto& extension : vk::enumerateInstanceExtensionProperties())
            if (!std::strcmp(extension.extensionName, portability))
                info.setFlags(vk::InstanceCreateFlags(1))
                    .setEnabledExtensionCount(1)
                    .setPpEnabledExtensionNames(&portability);
        instance = vk::createInstance(info);
    });
    table.init(instance);
    list_matrices = reinterpret_cast<ListMatrices>(
        instance.getProcAddr("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    install_entries();
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
#endif
    return instance;
}

int inject_fault(int countdown, int result) {
    fault_result = VkResult(result);
    return std::max(0, fault_countdown.exchange(countdown));
}

void throw_failure(const Steering& outcome, const char* doing) {
    VkResult result = outcome.failure;
    std::string name = vk::to_string(vk::Result(result));
    if (outcome.refused) throw RefusedShaderError(name);
    std::string message = "the driver gave " + name + " on " + doing;
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
    case VK_ERROR_FRAGMENTED_POOL:
    case VK_ERROR_FRAGMENTATION:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_MEMORY_MAP_FAILED:
        throw MemoryError(message);
    default:
        throw DeviceError(message);
    }
}

}  // namespace gcb
