#include "context.hpp"

#include <cstring>

namespace gcb {

namespace {

vk::Device create_device(vk::PhysicalDevice adapter, uint32_t family) {
    float priority = 1;
    vk::DeviceQueueCreateInfo queue({}, family, 1, &priority);
    vk::DeviceCreateInfo info({}, 1, &queue);
    // A device that has this extension requires it.
    const char* portability = "VK_KHR_portability_subset";
    for (const auto& extension : adapter.enumerateDeviceExtensionProperties())
        if (!std::strcmp(extension.extensionName, portability))
            info.setEnabledExtensionCount(1).setPpEnabledExtensionNames(&portability);
    return adapter.createDevice(info);
}

std::shared_ptr<kp::Tensor> new_tensor(const Context& context, uint32_t bytes) {
    return std::make_shared<kp::Tensor>(context.physical, context.device, nullptr, bytes, 1,
                                        kp::Tensor::TensorDataTypes::eBool,
                                        kp::Tensor::TensorTypes::eStorage);
}

// Coherent memory always exists. The host reads it many times faster if it is also cached.
uint32_t staging_type(const Context& context) {
    using Flag = vk::MemoryPropertyFlagBits;
    auto buffer = context.placeholder->constructDescriptorBufferInfo().buffer;
    uint32_t allowed = context.device->getBufferMemoryRequirements(buffer).memoryTypeBits;
    auto memory = context.physical->getMemoryProperties();
    auto coherent = Flag::eHostVisible | Flag::eHostCoherent;
    for (auto wanted : {coherent | Flag::eHostCached, coherent})
        for (uint32_t type = 0; type < memory.memoryTypeCount; ++type)
            if (allowed >> type & 1 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted)
                return type;
    throw DeviceError("the device has no memory that the host can reach");
}

}  // namespace

std::optional<uint32_t> compute_family(vk::PhysicalDevice adapter) {
    auto families = adapter.getQueueFamilyProperties();
    for (uint32_t family = 0; family < families.size(); ++family)
        if (families[family].queueFlags & vk::QueueFlagBits::eCompute) return family;
    return {};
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
    placeholder = device_buffer(16);
}

std::shared_ptr<kp::Tensor> Context::device_buffer(uint32_t bytes) const {
    std::shared_ptr<kp::Tensor> tensor;
    checked("allocating device memory", [&] { tensor = new_tensor(*this, bytes); });
    return tensor;
}

std::shared_ptr<kp::Tensor> Context::staging_buffer(uint32_t bytes, void*& mapped) const {
    std::shared_ptr<kp::Tensor> tensor;
    checked("allocating staging memory", [&] {
        steering.memory_type = staging_type(*this);
        tensor = new_tensor(*this, bytes);
        mapped = device->mapMemory(vk::DeviceMemory(steering.allocated), 0, bytes);
    });
    return tensor;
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
