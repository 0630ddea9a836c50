#include "queue.hpp"

#include "gil.hpp"

namespace gcb {

using namespace std::chrono_literals;

// A batch this large is submitted whatever else is running.
constexpr uint64_t most_commands = 256;
constexpr uint64_t most_groups = 1 << 22;
// A smaller one goes to a hungry device: at once if it outweighs a submit, else at the next tick.
constexpr uint64_t worthwhile_groups = 256;
constexpr auto tick = 1ms;
constexpr int idle_ticks = 200;
// The device is hungry unless one batch runs and another stands ready.
constexpr size_t hungry_below = 2;
// With this many unfinished batches, the caller waits.
constexpr size_t most_running = 8;
constexpr auto signal_interval = 50ms;
// Weighs a transfer as workgroups.
constexpr uint32_t bytes_per_group = 4096;

Queue::~Queue() {
    Lock lock(context->mutex);
    ticks_left = 0;
    VULKAN_HPP_DEFAULT_DISPATCHER.vkQueueWaitIdle(*context->queue);
    lock.unlock();
    if (watcher.joinable()) watcher.join();
}

void Queue::create_block(uint32_t number, uint32_t bytes) {
    Lock lock(context->mutex);
    refuse_if_lost();
    auto tensor = context->device_buffer(bytes);
    blocks[number] = {tensor, tensor->constructDescriptorBufferInfo().buffer};
}

void Queue::destroy_block(uint32_t number) {
    Lock lock(context->mutex);
    wait(last_ticket, lock);
    blocks.erase(number);
}

void* Queue::create_staging(uint32_t bytes) {
    void* mapped;
    auto tensor = context->staging_buffer(bytes, mapped);
    staging = {tensor, tensor->constructDescriptorBufferInfo().buffer};
    return mapped;
}

void Queue::run(const Recipe& recipe, const std::vector<Address>& operands, bool waits) {
    Lock lock = lock_with_open_batch();
    std::vector<vk::DescriptorSet> sets;
    std::vector<vk::DescriptorBufferInfo> ranges;
    uint64_t groups = 0;
    for (const Launch& launch : recipe.launches) {
        ranges.clear();
        for (auto [operand, offset, size] : launch.bindings) {
            Address start = operands.at(operand) + offset;
            ranges.emplace_back(buffer_at(start), uint32_t(start), size);
        }
        sets.push_back(open->bind(*launch.pipeline, ranges));
        groups += launch.groups;
    }
    record(sets.size(), groups, waits, [&sets, kept = recipe.shared_from_this()](auto buffer) {
        record_recipe(buffer, *kept, sets);
    });
    dispatches += sets.size();
}

void Queue::clear(Address target, uint32_t bytes, bool waits) {
    Lock lock = lock_with_open_batch();
    record(1, bytes / bytes_per_group, waits, [&](auto buffer) {
        buffer.fillBuffer(buffer_at(target), uint32_t(target), bytes, 0);
    });
}

uint64_t Queue::upload(uint32_t staged, Address target, uint32_t bytes, bool waits) {
    Lock lock = lock_with_open_batch();
    vk::BufferCopy region(staged, uint32_t(target), bytes);
    return record(1, bytes / bytes_per_group, waits, [&](auto buffer) {
        buffer.copyBuffer(staging.buffer, buffer_at(target), region);
    });
}

uint64_t Queue::download(Address source, uint32_t staged, uint32_t bytes, bool waits) {
    Lock lock = lock_with_open_batch();
    vk::BufferCopy region(uint32_t(source), staged, bytes);
    uint64_t ticket = record(1, 0, waits, [&](auto buffer) {
        buffer.copyBuffer(buffer_at(source), staging.buffer, region);
        record_host_barrier(buffer);
    });
    if (open) submit();
    return ticket;
}

void Queue::wait(uint64_t ticket) {
    Lock lock(context->mutex);
    wait(ticket, lock);
}

void Queue::wait(uint64_t ticket, Lock& lock) {
    if (open && open->ticket <= ticket) submit();
    for (retire(); !running.empty() && running.front()->ticket <= ticket; retire()) {
        // Holding the batch keeps other threads from reusing its fence.
        std::shared_ptr<const Batch> oldest = running.front();
        lock.unlock();
        auto failure = without_gil([&] { oldest->wait(signal_interval); });
        if (!failure && PyErr_CheckSignals()) throw nanobind::python_error();
        lock.lock();
        if (failure) vital([&] { std::rethrow_exception(failure); });
    }
}

Queue::Lock Queue::lock_with_open_batch() {
    Lock lock(context->mutex);
    refuse_if_lost();
    while (!open && running.size() >= most_running) wait(running.front()->ticket, lock);
    if (open) return lock;
    wake_watcher();
    if (spare.empty()) spare.push_back(std::make_shared<Batch>(*context));
    spare.back()->begin();
    open = std::move(spare.back());
    spare.pop_back();
    open->ticket = ++last_ticket;
    return lock;
}

void Queue::wake_watcher() {
    if (!ticks_left) {
        if (watcher.joinable()) watcher.join();
        try {
            watcher = std::thread(&Queue::watch, this);
        } catch (const std::system_error&) {
            // Without it, work still starts at the next wait.
            return;
        }
    }
    ticks_left = idle_ticks;
}

void Queue::watch() {
    for (;;) {
        std::this_thread::sleep_for(tick);
        Lock lock(context->mutex);
        try {
            if (open && ticks_left) submit_if_hungry();
        } catch (const DeviceError&) {
            // The next caller hears of it.
            ticks_left = 0;
        }
        if (!ticks_left || (!open && !--ticks_left)) return;
    }
}

template <typename Body>
uint64_t Queue::record(uint64_t count, uint64_t groups, bool waits, Body body) {
    open->record(operation([waits, body = std::move(body)](vk::CommandBuffer buffer) {
        if (waits) record_barrier(buffer);
        body(buffer);
    }));
    open->commands += count;
    open->groups += groups;
    if (open->commands >= most_commands || open->groups >= most_groups)
        submit();
    else if (open->groups >= worthwhile_groups)
        submit_if_hungry();
    return last_ticket;
}

void Queue::submit() {
    vital([&] { open->submit(); });
    running.push_back(std::move(open));
    submits += 1;
}

void Queue::submit_if_hungry() {
    retire();
    if (running.size() < hungry_below) submit();
}

void Queue::retire() {
    vital([&] {
        for (; !running.empty() && running.front()->finished(); running.pop_front()) {
            if (running.front().use_count() > 1) continue;
            running.front()->reset();
            spare.push_back(running.front());
        }
    });
}

void Queue::refuse_if_lost() const {
    if (context->lost)
        throw DeviceError("the device is lost, with its tensors: " + context->loss +
                          "; gcbackend.device() opens a fresh one");
}

// Runs a step that accepted work depends on. If it fails, no later result can be trusted.
template <typename Step> void Queue::vital(Step&& step) {
    try {
        if (!context->lost) step();
    } catch (const std::runtime_error& error) {
        context->loss = error.what();
        context->lost = true;
    }
    refuse_if_lost();
}

}  // namespace gcb
