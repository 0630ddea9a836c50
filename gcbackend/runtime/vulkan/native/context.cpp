#include "context.hpp"

#include <cstring>

namespace gcb {

namespace {

using Flag = vk::MemoryPropertyFlagBits;

vk::Device create_device(vk::PhysicalDevice adapter, uint32_t family) {
    float priority = 1;
    vk::DeviceQueueCreateInfo queue({}, family, 1, &priority);
    vk::DeviceCreateInfo info({}, 1, &queue);
    std::vector<const char*> extensions;
    // A device that has the first requires it. The second lets shaders ask for float modes.
    for (auto name : {"VK_KHR_portability_subset", VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME})
        if (has_extension(adapter, name)) extensions.push_back(name);
    vk::PhysicalDeviceShaderFloat16Int8Features float16(true);
    if (has_float16(adapter)) {
        extensions.push_back(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME);
        info.pNext = &float16;
    }
    info.setPEnabledExtensionNames(extensions);
    return adapter.createDevice(info);
}

std::shared_ptr<kp::Tensor> new_tensor(const Context& context, uint32_t bytes) {
    return std::make_shared<kp::Tensor>(context.physical, context.device, nullptr, bytes, 1,
                                        kp::Tensor::TensorDataTypes::eBool,
                                        kp::Tensor::TensorTypes::eStorage);
}

// Chooses coherent memory, which needs no flushes. The host reads it many times faster if it is
// also cached.
void choose_memory_types(Context& context) {
    auto buffer = context.placeholder->constructDescriptorBufferInfo().buffer;
    uint32_t allowed = context.device->getBufferMemoryRequirements(buffer).memoryTypeBits;
    auto memory = context.physical->getMemoryProperties();
    auto find = [&](std::optional<uint32_t> heap) -> std::optional<uint32_t> {
        auto coherent = Flag::eHostVisible | Flag::eHostCoherent;
        for (auto wanted : {coherent | Flag::eHostCached, coherent})
            for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
                auto [flags, its_heap] = memory.memoryTypes[type];
                bool fits = (flags & wanted) == wanted && its_heap == heap.value_or(its_heap);
                if (allowed >> type & 1 && fits) return type;
            }
        return {};
    };
    // Vulkan guarantees one.
    context.staging_type = find({}).value();
    // A discrete card may map its memory too, but every access then crosses the bus.
    uint32_t heap = memory.memoryTypes[first_local_type(*context.physical)].heapIndex;
    auto kind = context.physical->getProperties().deviceType;
    if (kind == vk::PhysicalDeviceType::eIntegratedGpu || kind == vk::PhysicalDeviceType::eCpu)
        context.shared_type = find(heap);
    if (auto type = context.shared_type)
        context.host_reads = bool(memory.memoryTypes[*type].propertyFlags & Flag::eHostCached);
}

}  // namespace

uint32_t first_local_type(vk::PhysicalDevice adapter) {
    auto types = adapter.getMemoryProperties().memoryTypes;
    uint32_t type = 0;
    while (!(types[type].propertyFlags & Flag::eDeviceLocal)) ++type;
    return type;
}

std::optional<uint32_t> compute_family(vk::PhysicalDevice adapter) {
    auto families = adapter.getQueueFamilyProperties();
    std::optional<uint32_t> first;
    for (uint32_t family = 0; family < families.size(); ++family) {
        auto flags = families[family].queueFlags;
        if (!(flags & vk::QueueFlagBits::eCompute)) continue;
        if (!(flags & vk::QueueFlagBits::eGraphics)) return family;
        if (!first) first = family;
    }
    return first;
}

bool has_extension(vk::PhysicalDevice adapter, const char* name) {
    std::vector<vk::ExtensionProperties> all;
    checked("listing extensions", [&] { all = adapter.enumerateDeviceExtensionProperties(); });
    for (const auto& extension : all)
        if (!std::strcmp(extension.extensionName, name)) return true;
    return false;
}

bool has_float16(vk::PhysicalDevice adapter) {
    using Features = vk::PhysicalDeviceShaderFloat16Int8Features;
    if (!has_extension(adapter, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME)) return false;
    auto chain = adapter.getFeatures2<vk::PhysicalDeviceFeatures2, Features>();
    return chain.get<Features>().shaderFloat16;
}

Context::Context(vk::PhysicalDevice adapter)
    : physical(std::make_shared<vk::PhysicalDevice>(adapter)), family(*compute_family(adapter)) {
    checked("opening the device", [&] {
        device.reset(new vk::Device(create_device(adapter, family)), [](vk::Device* device) {
            device->destroy(nullptr, VULKAN_HPP_DEFAULT_DISPATCHER);
            delete device;
        });
    });
    queue = std::make_shared<vk::Queue>(device->getQueue(family, 0));
    timestamp_bits = adapter.getQueueFamilyProperties()[family].timestampValidBits;
    checked("allocating device memory", [&] { placeholder = new_tensor(*this, 16); });
    choose_memory_types(*this);
}

Buffer::Buffer(Context& context, uint32_t bytes, std::optional<uint32_t> memory_type)
    : context(context.shared_from_this()), bytes(bytes) {
    // A driver need not check this limit.
    if (context.allocations >= context.physical->getProperties().limits.maxMemoryAllocationCount)
        throw MemoryError("the driver allows no more allocations");
    checked("allocating memory", [&] {
        steering.memory_type = memory_type;
        tensor = new_tensor(context, bytes);
        if (memory_type)
            mapped = static_cast<char*>(
                context.device->mapMemory(vk::DeviceMemory(steering.allocated), 0, bytes));
    });
    handle = tensor->constructDescriptorBufferInfo().buffer;
    context.allocations += 1;
}

Pipeline::Pipeline(const Context& context, const std::vector<uint32_t>& spirv, uint32_t bindings)
    : device(context.device), algorithm(context.device) {
    constexpr auto stage = vk::ShaderStageFlagBits::eCompute;
    std::vector<vk::DescriptorSetLayoutBinding> slots;
    for (uint32_t slot = 0; slot < bindings; ++slot)
        slots.emplace_back(slot, vk::DescriptorType::eStorageBuffer, 1, stage);
    vk::PushConstantRange parameters(stage, 0, parameter_bytes);
    checked("building a pipeline", [&] {
        algorithm.rebuild<float, uint8_t>(std::vector(bindings, context.placeholder), spirv, {}, {},
                                          std::vector<uint8_t>(parameter_bytes));
        set_layout = device->createDescriptorSetLayoutUnique({{}, bindings, slots.data()});
        layout = device->createPipelineLayoutUnique({{}, 1, &*set_layout, 1, &parameters});
    });
}

}  // namespace gcb
