#include "context.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace gcb {

namespace {

vk::Device create_device(vk::PhysicalDevice adapter, uint32_t family) {
    float priority = 1;
    vk::DeviceQueueCreateInfo queue({}, family, 1, &priority);
    vk::DeviceCreateInfo info({}, 1, &queue);
    std::vector<const char*> extensions;
    // A device that has the first requires it. The second lets shaders ask for float modes, and
    // the third lets CUDA map blocks.
    for (auto name : {"VK_KHR_portability_subset", VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME,
                      VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME})
        if (has_extension(adapter, name)) extensions.push_back(name);
    NumberFeatures numbers(adapter);
    extensions.insert(extensions.end(), numbers.extensions.begin(), numbers.extensions.end());
    info.pNext = &numbers.core;
    info.setPEnabledExtensionNames(extensions);
    return adapter.createDevice(info);
}

std::shared_ptr<kp::Tensor> new_tensor(const Context& context, uint32_t bytes) {
    return std::make_shared<kp::Tensor>(context.physical, context.device, nullptr, bytes, 1,
                                        kp::Tensor::TensorDataTypes::eBool,
                                        kp::Tensor::TensorTypes::eStorage);
}

void choose_memory_types(Context& context) {
    auto buffer = context.placeholder->constructDescriptorBufferInfo().buffer;
    uint32_t allowed = context.device->getBufferMemoryRequirements(buffer).memoryTypeBits;
    const auto& types = context.block_types = block_types(*context.physical, allowed);
    context.staging_type = staging_type(*context.physical, allowed);
    context.maps_blocks =
        std::any_of(types.begin(), types.end(), [](const auto& type) { return type.mapped; });
    context.atom_bytes = context.physical->getProperties().limits.nonCoherentAtomSize;
}

vk::MappedMemoryRange atoms_around(const Buffer& buffer, uint64_t start, uint64_t count) {
    uint64_t atom = buffer.context->atom_bytes;
    uint64_t first = start / atom * atom, stop = (start + count + atom - 1) / atom * atom;
    return {buffer.memory, first, stop > buffer.bytes ? VK_WHOLE_SIZE : stop - first};
}

}  // namespace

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

NumberFeatures::NumberFeatures(vk::PhysicalDevice adapter) {
    core.pNext = &storage16;
    auto chain = [&](auto& features, const char* extension) {
        if (!has_extension(adapter, extension)) return;
        extensions.push_back(extension);
        features.pNext = std::exchange(core.pNext, &features);
    };
    chain(arithmetic, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME);
    chain(storage8, VK_KHR_8BIT_STORAGE_EXTENSION_NAME);
    chain(subgroups, VK_KHR_SHADER_SUBGROUP_EXTENDED_TYPES_EXTENSION_NAME);
    if (has_extension(adapter, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME)) {
        chain(matrices, "VK_KHR_cooperative_matrix");
        if (core.pNext == &matrices) chain(memory_model, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME);
    }
    adapter.getFeatures2(&core);
    matrices.robustBufferAccess = false;
    // Some of the other core features would slow every shader down.
    core.features = vk::PhysicalDeviceFeatures()
                        .setShaderFloat64(core.features.shaderFloat64)
                        .setShaderInt64(core.features.shaderInt64)
                        .setShaderInt16(core.features.shaderInt16);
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

Buffer::Buffer(Context& context, uint32_t bytes, const MemoryType& type, bool exports)
    : context(context.shared_from_this()), type(type), bytes(bytes), exports(exports) {
    // A driver need not check this limit.
    if (context.allocations >= context.physical->getProperties().limits.maxMemoryAllocationCount)
        throw MemoryError("the driver allows no more allocations");
    checked("allocating memory", [&] {
        steering.memory_type = type.index;
        steering.exports = exports;
        tensor = new_tensor(context, bytes);
        memory = vk::DeviceMemory(steering.allocated);
        memory_bytes = steering.allocated_bytes;
        if (type.mapped)
            mapped = static_cast<char*>(context.device->mapMemory(memory, 0, VK_WHOLE_SIZE));
    });
    handle = tensor->constructDescriptorBufferInfo().buffer;
    context.allocations += 1;
    context.heap_use[type.heap] += bytes;
}

Buffer::~Buffer() {
    context->allocations -= 1;
    context->heap_use[type.heap] -= bytes;
}

void Buffer::flush(uint64_t start, uint64_t count) const {
    if (type.coherent || !count) return;
    checked("flushing memory",
            [&] { context->device->flushMappedMemoryRanges(atoms_around(*this, start, count)); });
}

void Buffer::invalidate(uint64_t start, uint64_t count) const {
    if (type.coherent || !count) return;
    checked("invalidating memory", [&] {
        context->device->invalidateMappedMemoryRanges(atoms_around(*this, start, count));
    });
}

int Buffer::export_memory() const {
    int descriptor = -1;
    checked("exporting memory",
            [&] { descriptor = context->device->getMemoryFdKHR({memory, export_kind}); });
    return descriptor;
}

std::shared_ptr<Buffer> new_block(Context& context, uint32_t bytes, bool exports) {
    // Some drivers let a heap overflow, and then page. Others refuse before it is full.
    const auto& types = context.block_types;
    std::exception_ptr refusal;
    for (const MemoryType& type : types) {
        if (context.heap_use[type.heap] + bytes > type.heap_bytes) continue;
        try {
            return make<Buffer>(context, bytes, type, exports);
        } catch (const MemoryError&) {
            refusal = std::current_exception();
        }
    }
    if (refusal) std::rethrow_exception(refusal);
    // A heap's size may be nominal, so the driver has the last word.
    auto smaller = [](const auto& a, const auto& b) { return a.heap_bytes < b.heap_bytes; };
    auto largest = std::max_element(types.begin(), types.end(), smaller);
    return make<Buffer>(context, bytes, *largest, exports);
}

Pipeline::Pipeline(const Context& context, const std::vector<uint32_t>& spirv, uint32_t bindings,
                   std::string_view saved)
    : device(context.device), algorithm(context.device) {
    constexpr auto stage = vk::ShaderStageFlagBits::eCompute;
    std::vector<vk::DescriptorSetLayoutBinding> slots;
    for (uint32_t slot = 0; slot < bindings; ++slot)
        slots.emplace_back(slot, vk::DescriptorType::eStorageBuffer, 1, stage);
    vk::PushConstantRange parameters(stage, 0, parameter_bytes);
    checked("building a pipeline", [&] {
        steering.cache_data = saved;
        algorithm.rebuild<float, uint8_t>(std::vector(bindings, context.placeholder), spirv, {}, {},
                                          std::vector<uint8_t>(parameter_bytes));
        cache = vk::PipelineCache(steering.cache);
        set_layout = device->createDescriptorSetLayoutUnique({{}, bindings, slots.data()});
        layout = device->createPipelineLayoutUnique({{}, 1, &*set_layout, 1, &parameters});
    });
}

std::string Pipeline::cache_data() const {
    size_t size = 0;
    if (device->getPipelineCacheData(cache, &size, nullptr) != vk::Result::eSuccess) return {};
    std::string data(size, 0);
    if (device->getPipelineCacheData(cache, &size, data.data()) != vk::Result::eSuccess) return {};
    data.resize(size);
    return data;
}

}  // namespace gcb
