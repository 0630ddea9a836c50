// Gathers commands into batches, and decides when to submit them.
#pragma once

#include "batch.hpp"
#include "operations.hpp"

#include <deque>
#include <thread>
#include <unordered_map>

namespace gcb {

// A block's number in the high half, and a byte offset in the low half.
using Address = uint64_t;

// A command with `waits` set runs after all earlier ones. One that raises has queued nothing.
class Queue {
  public:
    explicit Queue(std::shared_ptr<Context> context) : context(std::move(context)) {}
    ~Queue();

    void create_block(uint32_t number, uint32_t bytes);
    void destroy_block(uint32_t number);
    // Made once, and mapped for as long as the queue lives.
    void* create_staging(uint32_t bytes);

    void run(const Recipe& recipe, const std::vector<Address>& operands, bool waits);
    void clear(Address target, uint32_t bytes, bool waits);
    // These two return a ticket for `wait`.
    uint64_t upload(uint32_t staged, Address target, uint32_t bytes, bool waits);
    uint64_t download(Address source, uint32_t staged, uint32_t bytes, bool waits);

    // Releases the GIL, and lets a signal handler raise.
    void wait(uint64_t ticket);
    void synchronize() { wait(last_ticket); }

    uint64_t dispatches = 0;
    std::atomic<uint64_t> submits = 0;

  private:
    using Lock = std::unique_lock<std::mutex>;
    struct Block {
        std::shared_ptr<kp::Tensor> tensor;
        vk::Buffer buffer;
    };

    vk::Buffer buffer_at(Address address) const { return blocks.at(address >> 32).buffer; }
    Lock lock_with_open_batch();
    void watch();

    // These need the lock.
    template <typename Body>
    uint64_t record(uint64_t count, uint64_t groups, bool waits, Body body);
    void wait(uint64_t ticket, Lock& lock);
    void wake_watcher();
    void submit();
    void submit_if_hungry();
    void retire();
    void refuse_if_lost() const;
    template <typename Step> void vital(Step&& step);

    std::shared_ptr<Context> context;
    std::unordered_map<uint32_t, Block> blocks;
    Block staging;
    std::shared_ptr<Batch> open;
    std::deque<std::shared_ptr<Batch>> running;
    std::vector<std::shared_ptr<Batch>> spare;
    uint64_t last_ticket = 0;
    // A thread submits what callers leave behind. It stops after this many more ticks.
    std::thread watcher;
    int ticks_left = 0;
};

}  // namespace gcb
