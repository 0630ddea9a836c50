#include "queue.hpp"

#include "gil.hpp"

namespace gcb {

using namespace std::chrono_literals;

// A batch this large is submitted whatever else is running.
constexpr uint64_t most_commands = 256;
constexpr uint64_t most_groups = 1 << 22;
// A smaller one goes to a hungry device, if it outweighs a submit or the last was a while ago.
constexpr uint64_t worthwhile_groups = 256;
constexpr auto submit_interval = 1ms;
// One batch runs while the next stands ready.
constexpr size_t hungry_below = 2;
// Past this many unfinished batches, the caller waits.
constexpr size_t most_running = 8;
constexpr std::chrono::nanoseconds signal_interval = 50ms;
// Weighs a transfer as workgroups.
constexpr uint32_t bytes_per_group = 4096;

Queue::~Queue() {
    try {
        if (!running.empty() && context->loss.empty()) running.back()->finished(UINT64_MAX);
    } catch (const std::runtime_error&) {
        // Nothing runs on a device that has failed.
    }
}

void Queue::create_block(uint32_t number, uint32_t bytes) {
    vital([] {});
    auto tensor = context->device_buffer(bytes);
    blocks[number] = {tensor, tensor->constructDescriptorBufferInfo().buffer};
}

void Queue::destroy_block(uint32_t number) {
    synchronize();
    blocks.erase(number);
}

void* Queue::create_staging(uint32_t bytes) {
    void* mapped;
    auto tensor = context->staging_buffer(bytes, mapped);
    staging = {tensor, tensor->constructDescriptorBufferInfo().buffer};
    return mapped;
}

void Queue::run(const Recipe& recipe, const std::vector<Address>& operands, bool waits) {
    Batch& batch = open_batch();
    std::vector<vk::DescriptorSet> sets;
    std::vector<vk::DescriptorBufferInfo> ranges;
    uint64_t groups = 0;
    for (const Launch& launch : recipe.launches) {
        ranges.clear();
        for (auto [operand, offset, size] : launch.bindings) {
            Address start = operands.at(operand) + offset;
            ranges.emplace_back(buffer_at(start), uint32_t(start), size);
        }
        sets.push_back(batch.bind(*launch.pipeline, ranges));
        groups += launch.groups;
    }
    record(sets.size(), groups, waits, [&sets, kept = recipe.shared_from_this()](auto buffer) {
        for (size_t i = 0; i < sets.size(); ++i) record_launch(buffer, kept->launches[i], sets[i]);
    });
    dispatches += sets.size();
}

void Queue::clear(Address target, uint32_t bytes, bool waits) {
    record(1, bytes / bytes_per_group, waits, [=, to = buffer_at(target)](auto buffer) {
        buffer.fillBuffer(to, uint32_t(target), bytes, 0);
    });
}

void Queue::copy(Address source, Address target, uint32_t bytes, bool waits) {
    vk::Buffer from = buffer_at(source), to = buffer_at(target);
    record(1, bytes / bytes_per_group, waits, [=](auto buffer) {
        buffer.copyBuffer(from, to, vk::BufferCopy(uint32_t(source), uint32_t(target), bytes));
    });
}

uint64_t Queue::upload(uint32_t staged, Address target, uint32_t bytes, bool waits) {
    vk::Buffer from = staging.buffer, to = buffer_at(target);
    return record(1, bytes / bytes_per_group, waits, [=](auto buffer) {
        buffer.copyBuffer(from, to, vk::BufferCopy(staged, uint32_t(target), bytes));
    });
}

uint64_t Queue::download(Address source, uint32_t staged, uint32_t bytes, bool waits) {
    vk::Buffer from = buffer_at(source), to = staging.buffer;
    uint64_t ticket = record(1, 0, waits, [=](auto buffer) {
        buffer.copyBuffer(from, to, vk::BufferCopy(uint32_t(source), staged, bytes));
        record_host_barrier(buffer);
    });
    submit();
    return ticket;
}

void Queue::wait(uint64_t ticket) {
    if (open && open->ticket <= ticket) submit();
    for (retire(); !running.empty() && running.front()->ticket <= ticket; retire()) {
        // Holding the batch keeps other threads from reusing its fence.
        std::shared_ptr<const Batch> oldest = running.front();
        vital([&] { without_gil([&] { oldest->finished(signal_interval.count()); }); });
        if (PyErr_CheckSignals()) throw nanobind::python_error();
    }
}

Batch& Queue::open_batch() {
    vital([] {});
    while (!open && running.size() >= most_running) wait(running.front()->ticket);
    if (open) return *open;
    auto batch = spare.empty() ? std::make_shared<Batch>(*context) : spare.back();
    if (!spare.empty()) spare.pop_back();
    batch->begin();
    batch->ticket = ++last_ticket;
    open = batch;
    return *open;
}

template <typename Commands>
uint64_t Queue::record(uint64_t commands, uint64_t groups, bool waits, Commands&& body) {
    Batch& batch = open_batch();
    batch.record(operation([waits, body = std::move(body)](vk::CommandBuffer buffer) {
        if (waits) record_barrier(buffer);
        body(buffer);
    }));
    batch.commands += commands;
    batch.groups += groups;
    uint64_t ticket = batch.ticket;
    if (worth_submitting()) submit();
    return ticket;
}

bool Queue::worth_submitting() {
    if (open->commands >= most_commands || open->groups >= most_groups) return true;
    if (open->groups < worthwhile_groups && Clock::now() - last_submit < submit_interval)
        return false;
    retire();
    return running.size() < hungry_below;
}

void Queue::submit() {
    if (!open) return;
    vital([&] { open->submit(); });
    running.push_back(std::move(open));
    submits += 1;
    last_submit = Clock::now();
}

void Queue::retire() {
    vital([&] {
        for (; !running.empty() && running.front()->finished(0); running.pop_front()) {
            if (running.front().use_count() > 1) continue;
            running.front()->reset();
            spare.push_back(running.front());
        }
    });
}

// Runs a step that accepted work depends on. If it fails, no later result can be trusted.
template <typename Step> void Queue::vital(Step&& step) {
    try {
        if (context->loss.empty()) return step();
    } catch (const std::runtime_error& error) {
        context->loss = error.what();
    }
    throw DeviceError("the device is lost, with its tensors: " + context->loss +
                      "; gcbackend.device() opens a fresh one");
}

}  // namespace gcb
