// A Vulkan loader that dresses a software driver up as another, as its `mock` variable says.
// It stops the process at any use that such a driver need not survive.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <string>
#include <vector>

// As in vulkan_core.h, so that the tests need no headers. Only 64-bit systems are catered for.
using Handle = void*;
struct MemoryProperties {
    uint32_t type_count;
    struct { uint32_t flags, heap; } types[32];
    uint32_t heap_count;
    struct { uint64_t size; uint32_t flags; } heaps[16];
};
struct Properties {
    uint32_t api_version, driver_version, vendor, device, type;
    char others[772];
    uint64_t atom_bytes;
};
struct Requirements { uint64_t size, alignment; uint32_t types; };
struct AllocateInfo { uint32_t kind; void* next; uint64_t size; uint32_t type; };
struct Range { uint32_t kind; void* next; Handle memory; uint64_t offset, size; };
struct CacheInfo { uint32_t kind; void* next; uint32_t flags; size_t size; const char* data; };
constexpr uint32_t visible = 2, coherent = 4;
constexpr uint64_t whole_size = ~0ull, atom_bytes = 128;
constexpr int out_of_device_memory = -2;
constexpr size_t header_bytes = 32;

// As in mock_vulkan.py.
struct Mock {
    MemoryProperties memory;
    // What each heap really gives, and has given.
    uint64_t room[16], used[16];
    uint32_t device_type, driver_version;
    int module_result, cache_result, pipeline_result, builds_nothing;
    int compiles, flushes, invalidations;
} mock;

namespace {

Handle instance;
void* (*look_up)(Handle, const char*);

template <typename Result = int, typename... Arguments>
Result real(const char* name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(look_up(instance, name))(arguments...);
}

void require(bool condition, const char* rule) {
    if (condition) return;
    std::fprintf(stderr, "broken: %s\n", rule);
    std::abort();
}

struct Allocation {
    uint32_t flags, heap;
    uint64_t size;
    char* device_view;
    // A cache that holds everything, and writes back or refills only when told to.
    std::vector<char> host_view;
};
auto& allocations = *new std::map<Handle, Allocation>;
auto& caches = *new std::map<Handle, std::string>;
const std::string machine_code(64, 'x');

int create_instance(void* info, void* allocator, Handle* made) {
    instance = nullptr;
    int result = real("vkCreateInstance", info, allocator, made);
    instance = *made;
    return result;
}

void properties(Handle adapter, Properties* out) {
    real<void>("vkGetPhysicalDeviceProperties", adapter, out);
    out->type = mock.device_type;
    out->driver_version = mock.driver_version;
    out->atom_bytes = atom_bytes;
}

void memory_properties(Handle, MemoryProperties* out) { *out = mock.memory; }

void requirements(Handle device, Handle buffer, Requirements* out) {
    real<void>("vkGetBufferMemoryRequirements", device, buffer, out);
    out->types = (1u << mock.memory.type_count) - 1;
}

int allocate(Handle device, const AllocateInfo* info, void* allocator, Handle* memory) {
    auto [flags, heap] = mock.memory.types[info->type];
    require(info->size <= mock.memory.heaps[heap].size, "an allocation fits its heap");
    if (mock.used[heap] + info->size > mock.room[heap]) return out_of_device_memory;
    AllocateInfo plain = *info;
    plain.type = 0;
    if (int result = real("vkAllocateMemory", device, &plain, allocator, memory)) return result;
    allocations[*memory] = {flags, heap, info->size, nullptr, {}};
    mock.used[heap] += info->size;
    return 0;
}

void release(Handle device, Handle memory, void* allocator) {
    if (auto node = allocations.extract(memory))
        mock.used[node.mapped().heap] -= node.mapped().size;
    real<void>("vkFreeMemory", device, memory, allocator);
}

int map(Handle device, Handle memory, uint64_t offset, uint64_t size, uint32_t flags, char** out) {
    Allocation& each = allocations.at(memory);
    require(each.flags & visible, "mapped memory is host-visible");
    require(!offset, "the mock maps from the start");
    if (int result = real("vkMapMemory", device, memory, offset, size, flags, out)) return result;
    if (each.flags & coherent) return 0;
    each.device_view = *out;
    each.host_view.assign(each.size, '?');
    *out = each.host_view.data();
    return 0;
}

template <bool flushes> int synchronize(Handle, uint32_t count, const Range* range) {
    for (; count--; ++range) {
        Allocation& each = allocations.at(range->memory);
        uint64_t size = range->size == whole_size ? each.size - range->offset : range->size;
        uint64_t stop = range->offset + size;
        require(stop <= each.size, "a range is within its memory");
        require(range->offset % atom_bytes == 0, "a range starts at an atom");
        require(stop % atom_bytes == 0 || stop == each.size, "a range ends at an atom");
        ++(flushes ? mock.flushes : mock.invalidations);
        if (each.flags & coherent) continue;
        char *host = &each.host_view[range->offset], *device = each.device_view + range->offset;
        std::memcpy(flushes ? device : host, flushes ? host : device, size);
    }
    return 0;
}

int create_module(Handle device, void* info, void* allocator, Handle* module) {
    if (mock.module_result) return mock.module_result;
    return real("vkCreateShaderModule", device, info, allocator, module);
}

std::string header(Handle device, Handle cache) {
    std::string data(header_bytes, 0);
    size_t size = header_bytes;
    real("vkGetPipelineCacheData", device, cache, &size, data.data());
    return data;
}

int create_cache(Handle device, const CacheInfo* info, void* allocator, Handle* cache) {
    if (info->size && mock.cache_result) return mock.cache_result;
    CacheInfo empty = *info;
    empty.size = 0;
    if (int result = real("vkCreatePipelineCache", device, &empty, allocator, cache)) return result;
    caches[*cache] = info->size ? machine_code : "";
    if (info->size)
        require(std::string(info->data, info->size) == header(device, *cache) + machine_code,
                "cache data is this driver's, and whole");
    return 0;
}

int cache_data(Handle device, Handle cache, size_t* size, char* out) {
    std::string data = header(device, cache) + caches.at(cache);
    *size = data.size();
    if (out) data.copy(out, data.size());
    return 0;
}

int create_pipeline(Handle device, Handle cache, uint32_t count, void* info, void* allocator,
                    Handle* pipeline) {
    *pipeline = nullptr;
    if (mock.pipeline_result || mock.builds_nothing) return mock.pipeline_result;
    mock.compiles += caches.at(cache).empty();
    caches[cache] = machine_code;
    return real("vkCreateComputePipelines", device, Handle(), count, info, allocator, pipeline);
}

}  // namespace

extern "C" void* vkGetInstanceProcAddr(Handle asker, const char* name) {
    static const std::map<std::string, void*> entries = {
        {"vkGetInstanceProcAddr", (void*)vkGetInstanceProcAddr},
        {"vkCreateInstance", (void*)create_instance},
        {"vkGetPhysicalDeviceProperties", (void*)properties},
        {"vkGetPhysicalDeviceMemoryProperties", (void*)memory_properties},
        {"vkGetBufferMemoryRequirements", (void*)requirements},
        {"vkAllocateMemory", (void*)allocate},
        {"vkFreeMemory", (void*)release},
        {"vkMapMemory", (void*)map},
        {"vkFlushMappedMemoryRanges", (void*)synchronize<true>},
        {"vkInvalidateMappedMemoryRanges", (void*)synchronize<false>},
        {"vkCreateShaderModule", (void*)create_module},
        {"vkCreatePipelineCache", (void*)create_cache},
        {"vkGetPipelineCacheData", (void*)cache_data},
        {"vkCreateComputePipelines", (void*)create_pipeline},
    };
    if (!look_up) {
        void* loader = dlopen(std::getenv("MOCKED_LOADER"), RTLD_NOW);
        require(loader, "there is a real loader");
        look_up = reinterpret_cast<decltype(look_up)>(dlsym(loader, "vkGetInstanceProcAddr"));
    }
    auto entry = entries.find(name);
    return entry == entries.end() ? look_up(asker, name) : entry->second;
}
