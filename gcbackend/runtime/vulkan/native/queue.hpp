// Gathers commands into batches, and decides when to submit them.
#pragma once

#include "batch.hpp"
#include "operations.hpp"
#include "timer.hpp"

#include <deque>
#include <thread>
#include <unordered_map>

namespace gcb {

// A block's number in the high half, and a byte offset in the low half.
using Address = uint64_t;

// A command with `waits` set runs after all earlier ones. One that raises has queued nothing.
class Queue {
  public:
    // A driver's watchdog times a whole batch, so commands join one only up to `most_work`.
    Queue(std::shared_ptr<Context> context, uint64_t most_work)
        : context(std::move(context)), most_work(most_work) {}
    ~Queue();

    void create_block(uint32_t number, uint32_t bytes);
    void destroy_block(uint32_t number);
    // The block that holds an address.
    Buffer& block(Address address) const { return *blocks.at(address >> 32); }

    void run(const Recipe& recipe, const std::vector<Address>& operands, bool waits,
             bool timed = false);
    void clear(Address target, uint32_t bytes, bool waits);
    void upload(Buffer& staging, uint32_t start, Address target, uint32_t bytes, bool waits);
    void download(Address source, Buffer& staging, uint32_t start, uint32_t bytes, bool waits);
    // The seconds of each timed run since the last reading.
    std::vector<double> read_times();

    bool finished(uint64_t ticket);
    // Releases the GIL, and lets a signal handler raise.
    void wait(uint64_t ticket);
    void synchronize() { wait(last_ticket); }

    // From now on, another API may import new blocks up to this size, if the device can.
    bool export_blocks(uint32_t most_bytes);
    // Replaces a larger block by one that may be imported, and so loses its contents.
    void make_exportable(uint32_t number);

    uint64_t dispatches = 0;
    std::atomic<uint64_t> submits = 0;

  private:
    using Clock = std::chrono::steady_clock;
    using Lock = std::unique_lock<std::mutex>;

    Lock lock_with_room_for(uint64_t work);
    void watch();

    // These need the lock.
    vk::Buffer use(Buffer& buffer);
    template <typename Body> void record(uint64_t count, uint64_t work, bool waits, Body body);
    bool is_worthwhile(uint64_t work) const;
    void wait(uint64_t ticket, Lock& lock);
    void wake_watcher();
    void submit();
    void submit_if_hungry();
    void retire();
    void refuse_if_lost() const;
    template <typename Step> void vital(Step&& step);

    std::shared_ptr<Context> context;
    uint64_t most_work;
    uint32_t most_exported_bytes = 0;
    std::unordered_map<uint32_t, std::shared_ptr<Buffer>> blocks;
    std::optional<Timer> timer;
    std::shared_ptr<Batch> open;
    std::deque<std::shared_ptr<Batch>> running;
    std::vector<std::shared_ptr<Batch>> spare;
    uint64_t last_ticket = 0;
    Clock::time_point gathers_until;
    // A thread submits what callers leave behind. It stops after this many more ticks.
    std::thread watcher;
    int ticks_left = 0;
};

}  // namespace gcb
