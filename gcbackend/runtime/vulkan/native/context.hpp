// An open Vulkan device, and the buffers and pipelines made on it.
#pragma once

#include "dispatcher.hpp"

#include <kompute/Algorithm.hpp>
#include <kompute/Tensor.hpp>

#include <atomic>
#include <mutex>
#include <vector>

namespace gcb {

// The most that every Vulkan device accepts.
constexpr uint32_t parameter_bytes = 128;

// Kompute's objects share ownership of `device`, so they may be destroyed in any order.
struct Context : std::enable_shared_from_this<Context> {
    explicit Context(vk::PhysicalDevice adapter);

    std::shared_ptr<kp::Tensor> device_buffer(uint32_t bytes) const;
    // Host memory that stays mapped at `mapped`.
    std::shared_ptr<kp::Tensor> staging_buffer(uint32_t bytes, void*& mapped) const;

    std::shared_ptr<vk::PhysicalDevice> physical;
    std::shared_ptr<vk::Device> device;
    std::shared_ptr<vk::Queue> queue;
    uint32_t family;
    // An Algorithm must be built on tensors. Launches bind their own ranges in its place.
    std::shared_ptr<kp::Tensor> placeholder;
    // Guards `queue`, `loss` and every Queue. Nobody waits for the GIL while holding it.
    std::mutex mutex;
    std::atomic<bool> lost = false;
    std::string loss;
};

struct Pipeline : std::enable_shared_from_this<Pipeline> {
    Pipeline(const Context& context, const std::vector<uint32_t>& spirv, uint32_t bindings);

    std::shared_ptr<vk::Device> device;
    kp::Algorithm algorithm;
    // Twins of the layouts that the Algorithm keeps to itself.
    vk::UniqueDescriptorSetLayout set_layout;
    vk::UniquePipelineLayout layout;
};

// The first queue family that can run compute shaders.
std::optional<uint32_t> compute_family(vk::PhysicalDevice adapter);

}  // namespace gcb
