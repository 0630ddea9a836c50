#include "batch.hpp"

#include <algorithm>

namespace gcb {

constexpr uint32_t sets_per_pool = 256;
constexpr uint32_t descriptors_per_pool = 4096;
// Waking from a driver's sleep takes longer than a small launch, so a wait first polls this long.
constexpr std::chrono::microseconds polling_time(500);

Batch::Batch(const Context& context)
    : device(context.device),
      polls(context.physical->getProperties().deviceType != vk::PhysicalDeviceType::eCpu) {
    checked("making a command buffer", [&] {
        fence = device->createFenceUnique({});
        sequence = std::make_shared<kp::Sequence>(context.physical, device, context.queue,
                                                  context.family);
    });
}

vk::DescriptorSet Batch::bind(const Pipeline& pipeline,
                              const std::vector<vk::DescriptorBufferInfo>& ranges) {
    constexpr auto type = vk::DescriptorType::eStorageBuffer;
    uint32_t count = ranges.size();
    vk::DescriptorSet set;
    checked("binding buffers", [&] {
        if (!sets_left || descriptors_left < count) {
            vk::DescriptorPoolSize size(type, std::max(count, descriptors_per_pool));
            pools.push_back(device->createDescriptorPoolUnique({{}, sets_per_pool, 1, &size}));
            sets_left = sets_per_pool;
            descriptors_left = size.descriptorCount;
        }
        vk::DescriptorSetAllocateInfo info(*pools.back(), 1, &*pipeline.set_layout);
        static_cast<void>(device->allocateDescriptorSets(&info, &set));
        // One write runs on through consecutive bindings.
        device->updateDescriptorSets({{set, 0, 0, count, type, nullptr, ranges.data()}}, nullptr);
    });
    sets_left -= 1;
    descriptors_left -= count;
    return set;
}

void Batch::begin() {
    checked("starting a command buffer", [&] { sequence->begin(); });
}

void Batch::submit() {
    checked("submitting work", [&] {
        steering.fence = VkFence(*fence);
        sequence->evalAsync();
    });
}

bool Batch::finished() const {
    vk::Result result;
    checked("waiting for work", [&] { result = device->getFenceStatus(*fence); });
    return result == vk::Result::eSuccess;
}

void Batch::wait(std::chrono::nanoseconds patience) const {
    using Clock = std::chrono::steady_clock;
    for (auto end = Clock::now() + polling_time; polls && Clock::now() < end;)
        if (finished()) return;
    checked("waiting for work",
            [&] { static_cast<void>(device->waitForFences(*fence, true, patience.count())); });
}

void Batch::reset() {
    checked("reusing a command buffer", [&] {
        steering.fence = VkFence(*fence);
        sequence->evalAwait();
        sequence->clear();
        device->resetFences(*fence);
        // Many small batches share one reset.
        if (pools.size() > 1 || (!pools.empty() && sets_left < sets_per_pool / 2)) {
            pools.resize(1);
            device->resetDescriptorPool(*pools[0]);
            sets_left = sets_per_pool;
            descriptors_left = descriptors_per_pool;
        }
    });
    commands = work = 0;
    bound = nullptr;
}

}  // namespace gcb
