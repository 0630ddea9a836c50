// The Python face of the extension. _native.pyi describes it.
#include "copier.hpp"
#include "exporter.hpp"
#include "gil.hpp"
#include "queue.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

namespace nb = nanobind;
using namespace gcb;

namespace {

uint64_t largest_buffer(vk::PhysicalDevice adapter) {
    // VkPhysicalDeviceMaintenance4Properties, which is newer than our headers.
    struct {
        uint32_t type = 1000413001;
        void* next = nullptr;
        uint64_t max_buffer_size = UINT64_MAX;
    } buffers;
    vk::PhysicalDeviceMaintenance3Properties allocations;
    vk::PhysicalDeviceProperties2 properties;
    properties.pNext = &allocations;
    if (has_extension(adapter, "VK_KHR_maintenance4")) allocations.pNext = &buffers;
    adapter.getProperties2(&properties);
    return std::min<uint64_t>(allocations.maxMemoryAllocationSize, buffers.max_buffer_size);
}

// All zeros if the device lacks the extension.
template <typename Properties>
Properties properties_of(vk::PhysicalDevice adapter, const char* extension) {
    Properties wanted;
    vk::PhysicalDeviceProperties2 properties;
    properties.pNext = &wanted;
    if (has_extension(adapter, extension)) adapter.getProperties2(&properties);
    return wanted;
}

// Whether subgroups always have 32 invocations, and multiply 16x16 float16 matrices into float32.
bool has_cooperative_matrices(vk::PhysicalDevice adapter) {
    NumberFeatures numbers(adapter);
    auto sizes = properties_of<vk::PhysicalDeviceSubgroupSizeControlPropertiesEXT>(
        adapter, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
    if (!list_matrices || !numbers.matrices.cooperativeMatrix ||
        !numbers.memory_model.vulkanMemoryModel || !numbers.arithmetic.shaderFloat16 ||
        sizes.minSubgroupSize != 32 || sizes.maxSubgroupSize != 32)
        return false;
    // VkCooperativeMatrixPropertiesKHR: three sides, four types, saturation and scope.
    struct Matrix {
        uint32_t type = 1000506001;
        void* next = nullptr;
        std::array<uint32_t, 9> kind{};
    };
    constexpr uint32_t float16 = 0, float32 = 1, subgroup = 3;
    constexpr std::array<uint32_t, 9> wanted{
        16, 16, 16, float16, float16, float32, float32, false, subgroup};
    uint32_t count = 0;
    if (list_matrices(adapter, &count, nullptr) != VK_SUCCESS) return false;
    std::vector<Matrix> all(count);
    if (list_matrices(adapter, &count, all.data()) != VK_SUCCESS) return false;
    return std::any_of(all.begin(), all.end(), [&](auto& each) { return each.kind == wanted; });
}

void describe_floats(vk::PhysicalDevice adapter, nb::dict& facts) {
    auto controls = properties_of<vk::PhysicalDeviceFloatControlsProperties>(
        adapter, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
    std::vector<int> widths;
    if (controls.shaderRoundingModeRTEFloat16) widths.push_back(16);
    if (controls.shaderRoundingModeRTEFloat32) widths.push_back(32);
    if (controls.shaderRoundingModeRTEFloat64) widths.push_back(64);
    facts["float16"] = bool(NumberFeatures(adapter).arithmetic.shaderFloat16);
    facts["cooperative_matrices"] = has_cooperative_matrices(adapter);
    facts["nearest_even_widths"] = widths;
    facts["widths_round_alike"] =
        controls.roundingModeIndependence == vk::ShaderFloatControlsIndependence::eNone;
    facts["preserves_specials"] = bool(controls.shaderSignedZeroInfNanPreserveFloat32);
}

// What shaders may use, by SPIR-V's names.
std::vector<std::string> capabilities(const Context& context) {
    NumberFeatures numbers(*context.physical);
    using Subgroups = vk::PhysicalDeviceSubgroupProperties;
    auto chain = context.physical->getProperties2<vk::PhysicalDeviceProperties2, Subgroups>();
    auto operations = VkFlags(chain.get<Subgroups>().supportedOperations);
    std::pair<const char*, uint32_t> all[] = {
        {"Matrix", true},
        {"Shader", true},
        {"Float16", numbers.arithmetic.shaderFloat16},
        {"Float64", numbers.core.features.shaderFloat64},
        {"Int8", numbers.arithmetic.shaderInt8},
        {"Int16", numbers.core.features.shaderInt16},
        {"Int64", numbers.core.features.shaderInt64},
        {"StorageBuffer8BitAccess", numbers.storage8.storageBuffer8BitAccess},
        {"StorageBuffer16BitAccess", numbers.storage16.storageBuffer16BitAccess},
        {"StoragePushConstant8", numbers.storage8.storagePushConstant8},
        {"StoragePushConstant16", numbers.storage16.storagePushConstant16},
        {"UniformAndStorageBuffer8BitAccess", numbers.storage8.uniformAndStorageBuffer8BitAccess},
        {"UniformAndStorageBuffer16BitAccess",
         numbers.storage16.uniformAndStorageBuffer16BitAccess},
        {"GroupNonUniform", operations & VK_SUBGROUP_FEATURE_BASIC_BIT},
        {"GroupNonUniformVote", operations & VK_SUBGROUP_FEATURE_VOTE_BIT},
        {"GroupNonUniformArithmetic", operations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT},
        {"GroupNonUniformBallot", operations & VK_SUBGROUP_FEATURE_BALLOT_BIT},
        {"GroupNonUniformShuffle", operations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT},
        {"GroupNonUniformShuffleRelative", operations & VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT},
        {"GroupNonUniformClustered", operations & VK_SUBGROUP_FEATURE_CLUSTERED_BIT},
        {"GroupNonUniformQuad", operations & VK_SUBGROUP_FEATURE_QUAD_BIT},
    };
    std::vector<std::string> names;
    for (auto [name, has] : all)
        if (has) names.push_back(name);
    return names;
}

nb::dict describe(vk::PhysicalDevice adapter) {
    auto properties = adapter.getProperties();
    const auto& limits = properties.limits;
    std::vector<uint64_t> heaps;
    for (const MemoryType& type : block_types(adapter, ~0u)) heaps.push_back(type.heap_bytes);
    using Subgroups = vk::PhysicalDeviceSubgroupProperties;
    auto subgroups =
        adapter.getProperties2<vk::PhysicalDeviceProperties2, Subgroups>().get<Subgroups>();
    auto driver = properties_of<vk::PhysicalDeviceDriverProperties>(
        adapter, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME);
    nb::dict facts;
    facts["name"] = properties.deviceName.data();
    facts["type"] = vk::to_string(properties.deviceType);
    facts["identity"] = nb::bytes(identity(adapter).data(), 2 * VK_UUID_SIZE);
    facts["vendor_id"] = properties.vendorID;
    facts["device_id"] = properties.deviceID;
    facts["cache_uuid"] = nb::bytes(properties.pipelineCacheUUID.data(), VK_UUID_SIZE);
    facts["driver_id"] = uint32_t(driver.driverID);
    facts["driver_name"] = driver.driverName.data();
    facts["driver_info"] = driver.driverInfo.data();
    facts["subgroup_size"] = subgroups.subgroupSize;
    facts["api_version"] = properties.apiVersion;
    facts["driver_version"] = properties.driverVersion;
    facts["heaps"] = heaps;
    facts["allocation_bytes"] = largest_buffer(adapter);
    facts["binding_bytes"] = limits.maxStorageBufferRange;
    facts["group_count"] = limits.maxComputeWorkGroupCount.front();
    facts["invocations"] =
        std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize.front());
    facts["shared_bytes"] = limits.maxComputeSharedMemorySize;
    facts["bindings"] = std::min({limits.maxPerStageDescriptorStorageBuffers,
                                  limits.maxDescriptorSetStorageBuffers,
                                  limits.maxPerStageResources});
    facts["offset_alignment"] = limits.minStorageBufferOffsetAlignment;
    describe_floats(adapter, facts);
    return facts;
}

std::vector<vk::PhysicalDevice> find_adapters(const std::string& loader) {
    vk::Instance instance = open_instance(loader);
    std::vector<vk::PhysicalDevice> usable;
    checked("listing devices", [&] {
        for (auto adapter : instance.enumeratePhysicalDevices())
            if (adapter.getProperties().apiVersion >= VK_API_VERSION_1_1 && compute_family(adapter))
                usable.push_back(adapter);
    });
    return usable;
}

std::shared_ptr<Pipeline> build_pipeline(const Context& context, nb::bytes code, uint32_t slots,
                                         nb::bytes saved) {
    std::vector<uint32_t> spirv(code.size() / 4);
    std::memcpy(spirv.data(), code.c_str(), spirv.size() * 4);
    std::string_view data(saved.c_str(), saved.size());
    std::shared_ptr<Pipeline> built;
    if (auto failure = without_gil([&] { built = make<Pipeline>(context, spirv, slots, data); }))
        std::rethrow_exception(failure);
    return built;
}

nb::bytes cache_data(const Pipeline& pipeline) {
    std::string data = pipeline.cache_data();
    return nb::bytes(data.data(), data.size());
}

void add_launch(Recipe& recipe, Pipeline& pipeline, nb::bytes parameters,
                std::variant<uint32_t, kp::Workgroup> groups, decltype(Launch::bindings) bindings,
                bool waits) {
    auto* along_x = std::get_if<uint32_t>(&groups);
    auto grid = along_x ? kp::Workgroup{*along_x, 1, 1} : std::get<kp::Workgroup>(groups);
    recipe.launches.push_back({pipeline.shared_from_this(), {parameters.c_str(), parameters.size()},
                               grid, std::move(bindings), waits});
}

template <typename Byte> using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig>;

void copy(char* target, const char* source, size_t bytes) {
    // Waking helpers and taking the GIL back would cost more than they save.
    if (bytes < 8 * Copier::piece_bytes) return void(std::memcpy(target, source, bytes));
    static Copier& copier = *new Copier;
    if (auto failure = without_gil([&] { copier.copy(target, source, bytes); }))
        std::rethrow_exception(failure);
}

char* mapped_range(const Buffer& buffer, uint64_t start, uint64_t bytes) {
    if (!buffer.mapped || start + bytes > buffer.bytes)
        throw std::out_of_range("the host cannot reach these bytes");
    return buffer.mapped + start;
}

void write_buffer(Buffer& buffer, uint32_t start, Bytes<const uint8_t> data) {
    copy(mapped_range(buffer, start, data.size()), (const char*)data.data(), data.size());
    buffer.flush(start, data.size());
}

void read_buffer(const Buffer& buffer, uint32_t start, Bytes<uint8_t> into) {
    const char* source = mapped_range(buffer, start, into.size());
    buffer.invalidate(start, into.size());
    copy((char*)into.data(), source, into.size());
}

void set_error(const char* name, const std::exception& error) {
    nb::object type = nb::module_::import_("gcbackend.core.errors").attr(name);
    PyErr_SetString(type.ptr(), error.what());
}

void translate(const std::exception_ptr& exception, void*) {
    try {
        std::rethrow_exception(exception);
    } catch (const MemoryError& error) {
        PyErr_SetString(PyExc_MemoryError, error.what());
    } catch (const DeviceError& error) {
        set_error("DeviceError", error);
    } catch (const RefusedShaderError& error) {
        set_error("RefusedShaderError", error);
    }
}

}  // namespace

NB_MODULE(_native, module) {
    // Objects that are alive at exit are expected.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);

    nb::class_<vk::PhysicalDevice>(module, "PhysicalDevice")
        .def("describe", describe)
        .def("exporter", [](vk::PhysicalDevice adapter) { return make<Exporter>(adapter); })
        .def("open", [](vk::PhysicalDevice adapter) { return make<Context>(adapter); });
    nb::class_<Exporter>(module, "Exporter").def("allocate", &Exporter::allocate);
    nb::class_<Pipeline>(module, "Pipeline").def("cache_data", cache_data);
    nb::class_<Recipe>(module, "Recipe")
        .def(nb::new_([](uint64_t work) { return make<Recipe>(work); }))
        .def("add", add_launch);
    nb::class_<Buffer>(module, "Buffer")
        .def_ro("last_use", &Buffer::last_use)
        .def_prop_ro("address", [](const Buffer& buffer) { return uintptr_t(buffer.mapped); })
        .def_prop_ro("host_writes", [](const Buffer& buffer) { return buffer.type.mapped; })
        .def_prop_ro("host_reads", &Buffer::host_reads)
        .def_ro("memory_bytes", &Buffer::memory_bytes)
        .def("export", &Buffer::export_memory)
        .def("write", write_buffer)
        .def("read", read_buffer);
    nb::class_<Context>(module, "Context")
        .def_ro("timestamp_bits", &Context::timestamp_bits)
        .def_ro("maps_blocks", &Context::maps_blocks)
        .def_prop_ro("staging_is_ordinary", [](const Context& context) {
            return context.staging_type.cached && context.staging_type.coherent;
        })
        .def("capabilities", capabilities)
        .def("new_staging", [](Context& context, uint32_t bytes) {
            return make<Buffer>(context, bytes, context.staging_type);
        })
        .def_prop_ro("lost", [](const Context& context) { return context.lost.load(); })
        .def("build_pipeline", build_pipeline)
        .def("new_queue", [](Context& context, uint64_t most_work) {
            return make<Queue>(context.shared_from_this(), most_work);
        });
    nb::class_<Queue>(module, "Queue")
        .def_ro("dispatches", &Queue::dispatches)
        .def_prop_ro("submits", [](const Queue& queue) { return queue.submits.load(); })
        .def("create_block", &Queue::create_block)
        .def("export_blocks", &Queue::export_blocks)
        .def("make_exportable", &Queue::make_exportable)
        .def("destroy_block", &Queue::destroy_block)
        .def("block", [](Queue& queue, Address at) { return queue.block(at).shared_from_this(); })
        .def("run", [](Queue& queue, const Recipe& recipe, const std::vector<Address>& operands,
                       bool waits) { queue.run(recipe, operands, waits); })
        .def("run_timed", [](Queue& queue, const Recipe& recipe,
                             const std::vector<Address>& operands) {
            queue.run(recipe, operands, true, true);
        })
        .def("read_times", &Queue::read_times)
        .def("finished", &Queue::finished)
        .def("clear", &Queue::clear)
        .def("upload", &Queue::upload)
        .def("download", &Queue::download)
        .def("wait", [](Queue& queue, uint64_t ticket) { queue.wait(ticket); })
        .def("synchronize", &Queue::synchronize);

    module.def("copy", [](uintptr_t target, uintptr_t source, size_t bytes) {
        copy((char*)target, (const char*)source, bytes);
    });
    module.def("find_adapters", find_adapters);
    module.def("inject_fault", inject_fault);
}
