// Our additions to Kompute's operations. Recording one cannot fail.
#pragma once

#include "context.hpp"

#include <kompute/operations/OpBase.hpp>

#include <tuple>

namespace gcb {

struct Launch {
    std::shared_ptr<Pipeline> pipeline;
    std::string parameters;
    kp::Workgroup groups;
    // Operand, offset and size.
    std::vector<std::tuple<uint32_t, uint32_t, uint32_t>> bindings;
    // Whether it must wait for the launches before it.
    bool waits;
};

// Launches that go in one batch.
struct Recipe : std::enable_shared_from_this<Recipe> {
    explicit Recipe(uint64_t work) : work(work) {}

    std::vector<Launch> launches;
    uint64_t work;
};

// An operation that calls `commands` once, as it is recorded. What that captured by value lives
// until the batch has finished.
template <typename Commands> std::shared_ptr<kp::OpBase> operation(Commands commands) {
    struct Operation : kp::OpBase {
        explicit Operation(Commands commands) : commands(std::move(commands)) {}
        void record(const vk::CommandBuffer& buffer) override { commands(buffer); }
        void preEval(const vk::CommandBuffer&) override {}
        void postEval(const vk::CommandBuffer&) override {}
        Commands commands;
    };
    return std::make_shared<Operation>(std::move(commands));
}

// Orders all earlier work on the queue before all later work.
inline void record_barrier(vk::CommandBuffer buffer) {
    using Access = vk::AccessFlagBits;
    using Stage = vk::PipelineStageFlagBits;
    auto stages = Stage::eComputeShader | Stage::eTransfer;
    auto writes = Access::eShaderWrite | Access::eTransferWrite;
    vk::MemoryBarrier barrier(writes, writes | Access::eShaderRead | Access::eTransferRead);
    buffer.pipelineBarrier(stages, stages, {}, barrier, nullptr, nullptr);
}

// A fence alone does not show the device's writes to the host.
inline void record_host_barrier(vk::CommandBuffer buffer) {
    using Access = vk::AccessFlagBits;
    using Stage = vk::PipelineStageFlagBits;
    vk::MemoryBarrier barrier(Access::eShaderWrite | Access::eTransferWrite,
                              Access::eHostRead | Access::eHostWrite);
    buffer.pipelineBarrier(Stage::eComputeShader | Stage::eTransfer, Stage::eHost, {}, barrier,
                           nullptr, nullptr);
}

// `bound` is the command buffer's current pipeline.
inline void record_recipe(vk::CommandBuffer buffer, const Recipe& recipe,
                          const std::vector<vk::DescriptorSet>& sets, Pipeline*& bound) {
    auto set = sets.begin();
    for (const Launch& launch : recipe.launches) {
        Pipeline& pipeline = *launch.pipeline;
        if (launch.waits) record_barrier(buffer);
        if (std::exchange(bound, &pipeline) != &pipeline) pipeline.algorithm.recordBindCore(buffer);
        buffer.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *pipeline.layout, 0, *set++, {});
        if (!launch.parameters.empty())
            buffer.pushConstants(*pipeline.layout, vk::ShaderStageFlagBits::eCompute, 0,
                                 launch.parameters.size(), launch.parameters.data());
        pipeline.algorithm.setWorkgroup(launch.groups);
        pipeline.algorithm.recordDispatch(buffer);
    }
}

}  // namespace gcb
