// CUDA's driver on the host. Copies wait for a synchronisation, and freed memory is unmapped.
// It maps what SwiftShader exports, which is a plain file.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <tuple>
#include <vector>

extern "C" {
struct {
    char uuid[16];
    // The function of this name gives this result.
    char failing[64];
    int result;
    int allocations, imports, contexts, synchronizations;
} mock;
}

namespace {

constexpr int invalid_device = 101, invalid_context = 201;

struct Handle {
    int kind;
    alignas(8) int descriptor;
    void* unused;
    uint64_t size;
};
struct Range {
    uint64_t offset, size;
};

std::map<void*, size_t> sizes;
std::vector<std::tuple<void*, const void*, size_t>> queued;

int map(void** address, size_t bytes, int flags, int descriptor) {
    *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    sizes[*address] = bytes;
    mock.allocations += 1;
    return *address == MAP_FAILED;
}

}  // namespace

#define FAIL_IF_TOLD if (!std::strcmp(mock.failing, __func__)) return mock.result;
#define IN_CONTEXT FAIL_IF_TOLD if (!mock.contexts) return invalid_context;

extern "C" {

int cuInit(unsigned) { FAIL_IF_TOLD return 0; }
int cuGetErrorName(int, const char** name) { return *name = "CUDA_ERROR_MOCK", 0; }
int cuDeviceGet(int* device, int number) { return *device = number, number > 1 ? invalid_device : 0; }
// Only device 0 has the UUID that it was given.
int cuDeviceGetUuid(char* uuid, int device) {
    std::memcpy(uuid, mock.uuid, sizeof mock.uuid);
    return uuid[0] ^= device, 0;
}
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &mock, 0; }
int cuCtxPushCurrent_v2(void* context) { return mock.contexts += 1, context != &mock; }
int cuCtxPopCurrent_v2(void**) { return mock.contexts -= 1, 0; }
int cuCtxGetDevice(int* device) { IN_CONTEXT return *device = 0; }
int cuCtxSynchronize() { IN_CONTEXT return mock.synchronizations += 1, 0; }

int cuMemcpyAsync(void* target, const void* source, size_t bytes, void*) {
    IN_CONTEXT return queued.emplace_back(target, source, bytes), 0;
}

int cuStreamSynchronize(void*) {
    for (auto [target, source, bytes] : queued) std::memcpy(target, source, bytes);
    return queued.clear(), 0;
}

int cuMemAlloc_v2(void** address, size_t bytes) {
    IN_CONTEXT return map(address, bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

int cuMemFree_v2(void* address) {
    IN_CONTEXT return mock.allocations -= 1, munmap(address, sizes.at(address));
}

int cuImportExternalMemory(Handle** memory, const Handle* handle) {
    IN_CONTEXT
    if (handle->kind != 1 || !handle->size) return 1;
    return *memory = new Handle(*handle), mock.imports += 1, 0;
}

int cuExternalMemoryGetMappedBuffer(void** address, Handle* memory, const Range* range) {
    IN_CONTEXT
    if (range->offset + range->size > memory->size) return 1;
    return map(address, range->size, MAP_SHARED, memory->descriptor);
}

int cuDestroyExternalMemory(Handle* memory) {
    IN_CONTEXT
    close(memory->descriptor);
    delete memory;
    return mock.imports -= 1, 0;
}

}
