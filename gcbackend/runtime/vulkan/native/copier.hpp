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
        has_spare_cores = 2 * threads <= cores;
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
        choose_lingering();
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
        last_end = Clock::now();
    }

  private:
    using Clock = std::chrono::steady_clock;
    using Lock = std::unique_lock<std::mutex>;
    static constexpr unsigned most_threads = 8;
    // A loop runs flat out once its copies have come at most a gap apart for this long.
    static constexpr std::chrono::microseconds longest_gap{600}, flat_out_after{3000};

    // Waking a helper takes as long as copying megabytes. So they stay awake between the copies
    // of a loop that runs flat out, but not after a camera's frame.
    void choose_lingering() {
        auto now = Clock::now();
        if (now - last_end > longest_gap) busy_since = now;
        lingers = has_spare_cores && now - busy_since > flat_out_after;
    }

    void help() {
        for (;; take_pieces()) {
            auto end = Clock::now() + longest_gap;
            while (lingers && !unclaimed && Clock::now() < end) std::this_thread::yield();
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

    bool has_spare_cores;
    std::mutex one_caller, mutex;
    std::condition_variable work;
    Clock::time_point busy_since, last_end;
    std::atomic<bool> lingers = false;
    char* target_end = nullptr;
    const char* source_end = nullptr;
    std::atomic<size_t> unclaimed = 0, unfinished = 0;
};

}  // namespace gcb
