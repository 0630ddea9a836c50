// Copies host memory on several cores, since one cannot keep up with the bus.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <system_error>
#include <thread>

namespace gcb {

// Its threads never end, so it must never be destroyed.
class Copier {
  public:
    static constexpr size_t piece_bytes = 64 << 10;

    Copier() {
        // Up to half of the cores, but four if there are few.
        unsigned cores = std::thread::hardware_concurrency();
        unsigned threads = std::min(cores, std::clamp(cores / 2, 4u, most_threads));
        try {
            for (; threads > 1; --threads) std::thread(&Copier::help, this).detach();
        } catch (const std::system_error&) {
            // Callers need no helpers.
        }
    }

    // The caller takes pieces too, so it never waits for a helper to wake.
    void copy(char* to, const char* from, size_t bytes) {
        std::unique_lock turn(one_caller, std::try_to_lock);
        if (!turn) return void(std::memcpy(to, from, bytes));
        target_end = to + bytes;
        source_end = from + bytes;
        unfinished = bytes;
        Lock lock(mutex);
        unclaimed = bytes;
        lock.unlock();
        work.notify_all();
        take_pieces();
        // The last pieces take microseconds, and on a busy machine a yield takes milliseconds.
        auto patience = Clock::now() + std::chrono::microseconds(200);
        while (unfinished)
            if (Clock::now() > patience) std::this_thread::yield();
    }

  private:
    using Clock = std::chrono::steady_clock;
    using Lock = std::unique_lock<std::mutex>;
    static constexpr unsigned most_threads = 8;
    // A transfer's next chunk comes within this time, and waking for it would take as long.
    static constexpr std::chrono::microseconds lingering{60};

    void help() {
        for (;; take_pieces()) {
            for (auto end = Clock::now() + lingering; !unclaimed && Clock::now() < end;) continue;
            if (unclaimed) continue;
            Lock lock(mutex);
            work.wait(lock, [&] { return unclaimed > 0; });
        }
    }

    // A piece is claimed with no lock, on which a thread might fall asleep. The ends are read only
    // after that, while the copy that they belong to cannot finish.
    void take_pieces() {
        while (size_t left = unclaimed) {
            size_t bytes = std::min(piece_bytes, left);
            if (!unclaimed.compare_exchange_weak(left, left - bytes)) continue;
            std::memcpy(target_end - left, source_end - left, bytes);
            unfinished -= bytes;
        }
    }

    std::mutex one_caller, mutex;
    std::condition_variable work;
    char* target_end = nullptr;
    const char* source_end = nullptr;
    std::atomic<size_t> unclaimed = 0, unfinished = 0;
};

}  // namespace gcb
