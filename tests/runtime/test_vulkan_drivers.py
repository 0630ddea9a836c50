"""Other vendors' memory and compilers, played by a mock loader over a software driver."""

import textwrap
from pathlib import Path

import pytest
from support.processes import build_library, finish, start_python

import gcbackend as gcb
from gcbackend.compiler import cache
from gcbackend.runtime.vulkan import discovery, pipelines


@pytest.fixture(scope="session")
def loader(tmp_path_factory):
    return build_library(
        Path(__file__).with_name("mock_vulkan.cpp"), tmp_path_factory.mktemp("mock")
    )


@pytest.fixture
def start(gpu_spec, loader, tmp_path):
    adapter = gcb.device(gpu_spec)._adapter
    if adapter.kind != "vulkan" or adapter._driver.family != "software":
        pytest.skip("the mock goes over a software Vulkan driver")
    variables = {"MOCK_LOADER": str(loader), "GCBACKEND_CACHE_DIR": str(tmp_path)}

    def start(model, code):
        first = f"import mock_vulkan; mock = mock_vulkan.play({model!r})\n"
        return start_python(first + textwrap.dedent(code), f"vulkan:{adapter.name}", **variables)

    return start


@pytest.fixture
def run(start):
    return lambda model, code: finish(start(model, code))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        # Whether it flushed, whether it invalidated, and whether a read needs no GPU copy.
        ("mali", "True True False"),
        ("intel", "False False True"),
        ("videocore", "False False True"),
        ("amd", "False False False"),
        ("card", "False False False"),
    ],
)
def test_transfers_of_any_size_and_offset_are_right_in_each_kind_of_memory(run, model, expected):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        backend = gcb.device()._backend

        def transfer(seed):
            random = np.random.default_rng(seed)
            values = random.integers(0, 256, 5 << 20, np.uint8)
            memory = backend.allocate(len(values))
            backend.write(memory, 0, values)
            for size in (1, 3, 127, 128, 129, 257, 70_001, 2 << 20, (4 << 20) + 5):
                at = int(random.integers(0, len(values) - size))
                values[at : at + size] = random.integers(0, 256, size, np.uint8)
                # With work queued on the block, an upload goes through staging memory.
                backend.clear(backend.allocate(16))
                backend.write(memory, at, values[at : at + size])
                start = max(0, at - 200)
                got = np.empty_like(values[start : at + size + 200])
                backend.read(memory, start, got)
                assert np.array_equal(got, values[start : at + size + 200])

        with ThreadPoolExecutor(2) as threads:
            list(threads.map(transfer, range(2)))
        x = incremented(gcb.asarray(np.arange(1000, dtype=np.uint32)))
        assert x.numpy().tolist() == list(range(1, 1001))
        before = x.device.stats().submits
        x.numpy()
        print(mock.flushes > 0, mock.invalidations > 0, x.device.stats().submits == before)
    """
    assert run(model, code) == expected


@pytest.mark.parametrize("own_heap_gives", [32, 8, 999])
def test_an_integrated_gpu_fills_its_own_heaps_and_then_the_hosts(run, own_heap_gives):
    """A driver may give less than it states, or let a heap overflow."""
    code = f"""
        mock.room[0] = {own_heap_gives} << 20
        limits = gcb.device().limits
        print(limits.max_memory_bytes >> 20, limits.max_tensor_bytes >> 20)
        held = [gcb.asarray(np.full(mib << 18, mib, np.uint32)) for mib in (20, 21, 22, 40)]
        print(mock.used[0] >> 20, mock.used[2] >> 20)
        print(*(np.unique(x.numpy()).item() for x in held), incremented(held[2]).numpy()[-1])
        try:
            gcb.empty(100 << 20, "uint8")
        except MemoryError:
            print("full", held[0].numpy()[-1])
    """
    own = "0 20" if own_heap_gives == 8 else "20 21"
    assert run("amd", code) == f"216 160\n{own}\n20 21 22 40 23\nfull 20"


def test_a_discrete_card_keeps_tensors_in_its_own_memory(run):
    code = """
        print(gcb.device().limits.max_memory_bytes >> 20, gcb.device()._adapter._driver.integrated)
        mock.room[0] = 32 << 20
        try:
            gcb.empty(40 << 20, "uint8")
        except MemoryError:
            print("full")
    """
    assert run("card", code) == "64 False\nfull"


def test_a_refused_shader_names_the_driver_and_changes_nothing(run):
    code = """
        from support.plans import increment, run
        from gcbackend.core.errors import RefusedShaderError
        from gcbackend.core.plan import Plan
        x, y = gcb.zeros(2, "uint32"), gcb.zeros(2, "uint32")
        incremented(x).numpy()
        # The first launch's pipeline exists already.
        plan = Plan((increment(2), increment(2, 5, NEW_VARIANT=1)))
        for setting, value in [
            *(("pipeline_result", result) for result in (-13, -3, -1, 5, -2)),
            *(("module_result", -1000012000), ("builds_nothing", 1)),
        ]:
            before = x.device.stats().dispatches
            setattr(mock, setting, value)
            try:
                run(plan, x, y)
            except RefusedShaderError as error:
                assert error.file.endswith("increment.comp")
                assert f"the Vulkan driver of {x.device.name} (" in error.message
                assert x.device._adapter.version in error.message
                print(error.message.split()[-1])
            except MemoryError:
                print("MemoryError")
            setattr(mock, setting, 0)
            assert x.device.stats().dispatches == before and not y.numpy().any()
        run(plan, x, y)
        print(y.numpy(), gcb.device() is x.device)
    """
    assert run("mali", code).splitlines() == [
        *("ErrorUnknown", "ErrorInitializationFailed", "ErrorOutOfHostMemory", "Incomplete"),
        *("MemoryError", "ErrorInvalidShaderNV", "ErrorUnknown", "[5 5] True"),
    ]


# The check of floats has a pipeline too.
COUNT_COMPILES = 'print(incremented(gcb.zeros(2, "uint32")).numpy(), mock.compiles)'
COLD, WARM = "[1 1] 2", "[1 1] 0"


def saved_pipelines(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if path.read_bytes().endswith(b"x" * 64)]


def test_pipelines_are_saved_for_one_version_of_a_driver(run):
    updated = f"mock.driver_version = 7\n{COUNT_COMPILES}"
    outputs = [run("mali", code) for code in (COUNT_COMPILES, COUNT_COMPILES, updated, updated)]
    assert outputs == [COLD, WARM, COLD, WARM]


def test_damaged_or_foreign_data_never_reaches_the_driver(run, tmp_path):
    def with_checksum(path, data):
        return cache._checksum(path.name, data) + data

    assert run("mali", COUNT_COMPILES) == COLD
    for damage in (
        lambda path, data: data[:-1],
        lambda path, data: data[:-9] + b"y" + data[-8:],
        # Whole entries, with another vendor's header and with half of one.
        lambda path, data: with_checksum(path, data[32:40] + b"else" + data[44:]),
        lambda path, data: with_checksum(path, data[32:48]),
    ):
        for path in saved_pipelines(tmp_path):
            path.write_bytes(damage(path, path.read_bytes()))
        assert run("mali", COUNT_COMPILES) == COLD
    assert run("mali", COUNT_COMPILES) == WARM


def test_a_driver_that_refuses_its_saved_data_compiles_again(run):
    assert run("mali", COUNT_COMPILES) == COLD
    assert run("mali", f"mock.cache_result = -3\n{COUNT_COMPILES}") == COLD


def test_processes_may_save_pipelines_at_once(start, run, tmp_path):
    processes = [start("mali", COUNT_COMPILES) for _ in range(3)]
    assert [finish(process)[:5] for process in processes] == ["[1 1]"] * 3
    assert len(saved_pipelines(tmp_path)) == 2
    assert run("mali", COUNT_COMPILES) == WARM


def test_only_data_of_a_sensible_size_is_saved():
    builder = discovery._builder(discovery.physical_devices()[0].describe())
    sizes = 0, 1, pipelines._MOST_BYTES
    assert [builder._fits(builder.header + bytes(size)) for size in sizes] == [False, True, False]
