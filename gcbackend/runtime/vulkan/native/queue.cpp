#include "queue.hpp"

#include "gil.hpp"

namespace gcb {

using namespace std::chrono_literals;

// A batch this large is submitted whatever else is running.
constexpr uint64_t most_commands = 256;
// A smaller one goes to a hungry device: at once if it outweighs a submit, else at the next tick.
constexpr uint64_t worthwhile_work = 1 << 20;
// A submit takes the host about 5 µs, so soon after one, a batch must outweigh many more.
constexpr auto gathering_time = 100us;
constexpr uint64_t urgent_work = 16 * worthwhile_work;
constexpr auto tick = 1ms;
constexpr int idle_ticks = 200;
// The device is hungry unless one batch runs and another stands ready.
constexpr size_t hungry_below = 2;
// With this many unfinished batches, the caller waits.
constexpr size_t most_running = 8;
// As in timing.py.
constexpr uint32_t most_timed_runs = 256;
constexpr auto signal_interval = 50ms;

Queue::~Queue() {
    Lock lock(context->mutex);
    ticks_left = 0;
    VULKAN_HPP_DEFAULT_DISPATCHER.vkQueueWaitIdle(VkQueue(*context->queue));
    lock.unlock();
    if (watcher.joinable()) watcher.join();
}

void Queue::create_block(uint32_t number, uint32_t bytes) {
    Lock lock(context->mutex);
    refuse_if_lost();
    blocks[number] = new_block(*context, bytes, bytes <= most_exported_bytes);
}

bool Queue::export_blocks(uint32_t most_bytes) {
    Lock lock(context->mutex);
    if (!has_extension(*context->physical, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME)) return false;
    most_exported_bytes = most_bytes;
    return true;
}

void Queue::make_exportable(uint32_t number) {
    Lock lock(context->mutex);
    refuse_if_lost();
    auto old = blocks.at(number);
    if (old->exports) return;
    wait(old->last_use, lock);
    blocks[number] = new_block(*context, old->bytes, true);
}

void Queue::destroy_block(uint32_t number) {
    Lock lock(context->mutex);
    if (blocks.count(number)) wait(blocks[number]->last_use, lock);
    blocks.erase(number);
}

void Queue::run(const Recipe& recipe, const std::vector<Address>& operands, bool waits,
                bool timed) {
    Lock lock = lock_with_room_for(recipe.work);
    if (timed && !timer) timer.emplace(*context, most_timed_runs);
    if (timed && timer->full()) throw std::length_error("the timer must be read first");
    std::vector<vk::DescriptorSet> sets;
    std::vector<vk::DescriptorBufferInfo> ranges;
    for (const Launch& launch : recipe.launches) {
        ranges.clear();
        for (auto [operand, offset, size] : launch.bindings) {
            Address start = operands.at(operand) + offset;
            ranges.emplace_back(use(block(start)), uint32_t(start), size);
        }
        sets.push_back(open->bind(*launch.pipeline, ranges));
    }
    record(sets.size(), recipe.work, waits, [&, kept = recipe.shared_from_this()](auto buffer) {
        if (timed) timer->start(buffer);
        record_recipe(buffer, *kept, sets, open->bound);
        if (timed) timer->stop(buffer);
    });
    dispatches += sets.size();
}

void Queue::clear(Address target, uint32_t bytes, bool waits) {
    Lock lock = lock_with_room_for(bytes);
    record(1, bytes, waits, [&](auto buffer) {
        buffer.fillBuffer(use(block(target)), uint32_t(target), bytes, 0);
    });
}

void Queue::upload(Buffer& staging, uint32_t start, Address target, uint32_t bytes, bool waits) {
    Lock lock = lock_with_room_for(bytes);
    vk::BufferCopy region(start, uint32_t(target), bytes);
    record(1, bytes, waits, [&, kept = staging.shared_from_this()](auto buffer) {
        buffer.copyBuffer(use(*kept), use(block(target)), region);
    });
}

void Queue::download(Address source, Buffer& staging, uint32_t start, uint32_t bytes, bool waits) {
    Lock lock = lock_with_room_for(bytes);
    vk::BufferCopy region(uint32_t(source), start, bytes);
    record(1, 0, waits, [&, kept = staging.shared_from_this()](auto buffer) {
        buffer.copyBuffer(use(block(source)), use(*kept), region);
        record_host_barrier(buffer);
    });
    if (open) submit();
}

std::vector<double> Queue::read_times() {
    Lock lock(context->mutex);
    wait(last_ticket, lock);
    return timer ? timer->read() : std::vector<double>();
}

bool Queue::finished(uint64_t ticket) {
    Lock lock(context->mutex);
    retire();
    const Batch* oldest = running.empty() ? open.get() : running.front().get();
    return !oldest || ticket < oldest->ticket;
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

Queue::Lock Queue::lock_with_room_for(uint64_t work) {
    Lock lock(context->mutex);
    refuse_if_lost();
    if (open && open->work + work > most_work) submit();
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
        } catch (const std::exception&) {
            // The next caller hears of it.
            ticks_left = 0;
        }
        if (!ticks_left || (!open && !--ticks_left)) return;
    }
}

vk::Buffer Queue::use(Buffer& buffer) {
    buffer.last_use = open->ticket;
    return buffer.handle;
}

template <typename Body>
void Queue::record(uint64_t count, uint64_t work, bool waits, Body body) {
    // A fence has already ordered all the work that has finished.
    waits = waits && (open->commands || !running.empty());
    open->record(operation([waits, body = std::move(body)](vk::CommandBuffer buffer) {
        if (waits) record_barrier(buffer);
        body(buffer);
    }));
    open->commands += count;
    open->work += work;
    if (open->commands >= most_commands)
        submit();
    else if (is_worthwhile(open->work))
        submit_if_hungry();
}

bool Queue::is_worthwhile(uint64_t work) const {
    return work >= urgent_work || (work >= worthwhile_work && Clock::now() >= gathers_until);
}

void Queue::submit() {
    vital([&] {
        if (context->maps_blocks) open->record(operation(record_host_barrier));
        open->submit();
    });
    running.push_back(std::move(open));
    submits += 1;
    gathers_until = Clock::now() + gathering_time;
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
    } catch (const std::exception& error) {
        context->loss = error.what();
        context->lost = true;
    }
    refuse_if_lost();
}

}  // namespace gcb
