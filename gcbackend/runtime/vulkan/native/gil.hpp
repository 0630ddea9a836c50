// Lets other Python threads run during a slow call to the driver.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <thread>

namespace gcb {

// Returns what the call threw, if anything.
template <typename Call> [[nodiscard]] std::exception_ptr without_gil(Call&& call) {
    std::exception_ptr error;
    PyThreadState* state = PyEval_SaveThread();
    try {
        call();
    } catch (...) {
        error = std::current_exception();
    }
    try {
        PyEval_RestoreThread(state);
    } catch (...) {
        // Python is exiting, and ends this daemon thread by an unwind that would abort us.
        for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    return error;
}

}  // namespace gcb
