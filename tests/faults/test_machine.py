"""Random programs give the same results on a GPU as on the reference device.

The GPU's steps are held back until something is read, and then issued all at once. So they meet in
one batch, where a missing barrier or too early a reuse of memory can show. A slot may hold a view
of another's tensor, and every byte of the memory under it is compared.
"""

from functools import reduce
from itertools import cycle
from random import Random

import numpy as np
import pytest
from hypothesis import HealthCheck, seed, settings, stateful
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule
from random_calls import random_call, random_info, random_values, random_view
from support.tunings import TUNINGS
from support.views import smaller

import gcbackend as gcb
from gcbackend.core.limits import lower
from gcbackend.core.tuning import DEFAULT
from gcbackend.runtime.device import Device

LOWERED = {
    "max_binding_bytes": range(1 << 13, 1 << 20),
    "max_group_count": range(2, 100),
    "max_launch_work": range(1 << 14, 1 << 22),
    "max_invocations": [128, 200, 256],
    "max_shared_bytes": [16384],
    "max_bindings": range(4, 9),
}
DTYPES = ["uint8", "int32", "int16"]
SLOT_COUNT = 6
# Hypothesis's own choices lean to the smallest, which would leave most shaders out.
RANDOM = st.randoms(use_true_random=True)

# Each way to write to y, from an x like it.
WRITES = [
    lambda x, y: y.__setitem__(..., x),
    lambda x, y: y.__setitem__(..., 7),
    lambda x, y: y.__iadd__(x),
    lambda x, y: y.copy_from(x),
    lambda x, y: y.copy_from(np.ones(y.shape, y.dtype)),
    lambda x, y: gcb.absdiff(x, y, out=y),
    lambda x, y: gcb.permute(x.T, out=y),
    lambda x, y: gcb.concat([x[1:], x[:1]], out=y),
]


def memory_under(tensor):
    memory = tensor._memory
    return gcb.Tensor(gcb.TensorInfo((memory.nbytes,), "uint8"), tensor.device, memory).numpy()


class Machine(stateful.RuleBasedStateMachine):
    """A step is a function that changes a dict of tensors. Each device has such a dict."""

    def __init__(self, spec, seed, tally):
        super().__init__()
        self.adapter, self.seed, self.tally = gcb.device(spec)._adapter, seed, tally
        self.expected, self.actual, self.held = {}, {}, []
        # For each jitted function in those dicts, the description of its argument.
        self.traced = {}
        # Slots for the two operands of a step, should no other be large enough.
        self.spares = cycle([SLOT_COUNT, SLOT_COUNT + 1])

    def habit(self, rng, choices):
        """One of a few random sequences. With few shaders to compile, a seed gets far."""
        return Random(f"{self.seed} {rng.randrange(choices)}")

    def new_info(self, rng):
        dtype = DTYPES[self.seed % len(DTYPES)]
        return random_info(self.habit(rng, 3), dtype, self.most_elements)

    def do(self, step):
        with gcb.device("reference"):
            step(self.expected)
        self.held.append(step)

    def store(self, slot, compute):
        """This frees the slot's tensor, which queued work may still use."""
        self.do(lambda tensors: tensors.update({slot: compute(tensors)}))

    def pick(self, rng):
        """A slot, and its tensor's description."""
        slot = rng.randrange(SLOT_COUNT)
        return slot, self.expected[slot].info

    def part(self, rng):
        """The description of a part of some slot's tensor."""
        _, info = self.pick(rng)
        return gcb.TensorInfo(smaller(info.shape, self.habit(rng, 3)), info.dtype)

    def upload(self, rng, slot, info):
        values = random_values(rng, info)
        self.store(slot, lambda _: gcb.asarray(values))

    def find(self, rng, info, habit=None):
        """A function that gives a writeable tensor with this description: a slot's, or a view.

        One `habit` tends to give the same strides.
        """
        habit = habit or self.habit(rng, 4)
        for slot in rng.sample(range(SLOT_COUNT), SLOT_COUNT):
            parent = self.expected[slot]
            if parent._writeable and (view := random_view(habit, rng, parent.shape, info.shape)):
                return lambda tensors, slot=slot, view=view: view(tensors[slot])
        self.upload(rng, spare := next(self.spares), info)
        return lambda tensors: tensors[spare]

    def compare(self, slots):
        with self.device:
            while self.held:
                self.held.pop(0)(self.actual)
        for actual, expected in ((self.actual[slot], self.expected[slot]) for slot in slots):
            assert (actual.info, actual.valid_region) == (expected.info, expected.valid_region)
            assert np.array_equal(actual.numpy(), expected.numpy())
            assert np.array_equal(memory_under(actual), memory_under(expected))

    @initialize(rng=RANDOM)
    def open(self, rng):
        some = {name: rng.choice(values) for name, values in LOWERED.items() if rng.random() < 0.5}
        limits = rng.choice([None, "minimum", some, some])
        # Not from the registry, which would keep a device for each set of limits.
        tuning = rng.choice([DEFAULT, TUNINGS["lowered"]])
        self.device = Device(self.adapter, lower(self.adapter.limits, limits), tuning)
        self.most_elements = 1 << (19 if limits is not some and tuning is DEFAULT else 16)
        info = self.new_info(rng)
        for slot in range(SLOT_COUNT + 2):
            self.upload(rng, slot, info)

    @rule(rng=RANDOM)
    def allocate(self, rng):
        self.upload(rng, rng.randrange(SLOT_COUNT), self.new_info(rng))

    @rule(rng=RANDOM)
    def free_and_take_again(self, rng):
        slot, info = self.pick(rng)
        self.store(slot, lambda _: None)
        self.store(slot, lambda _: gcb.zeros(info.shape, info.dtype))
        if rng.random() < 0.8:
            values = random_values(rng, info)
            self.do(lambda tensors: tensors[slot].copy_from(values))

    @rule(rng=RANDOM)
    def operate(self, rng):
        source, info = self.pick(rng)
        call = random_call(self.habit(rng, 8), info)
        self.store(rng.randrange(SLOT_COUNT), lambda tensors: call(tensors[source]))

    @rule(rng=RANDOM)
    def operate_into(self, rng):
        source, info = self.pick(rng)
        call = random_call(self.habit(rng, 8), info)
        out = self.find(rng, call(self.expected[source]).info)
        self.do(lambda tensors: call(tensors[source], out=out(tensors)))

    @rule(rng=RANDOM)
    def combine(self, rng):
        x, info = self.pick(rng)
        y, out = self.find(rng, info), self.find(rng, info)
        self.do(lambda t: gcb.subtract(t[x], y(t), saturate=False, out=out(t)))

    @rule(rng=RANDOM)
    def reshape(self, rng):
        source, info = self.pick(rng)
        shape = *info.shape[1::-1], *info.shape[2:]
        self.store(rng.randrange(SLOT_COUNT), lambda tensors: tensors[source].reshape(shape))

    @rule(rng=RANDOM)
    def keep_a_view(self, rng):
        """It outlives its parent's slot."""
        self.store(rng.randrange(SLOT_COUNT), self.find(rng, self.part(rng)))

    @rule(rng=RANDOM)
    def write(self, rng):
        info, write = self.part(rng), rng.choice(WRITES)
        x, y = self.find(rng, info), self.find(rng, info)
        on_device = gcb.jit(write) if rng.random() < 0.5 else write
        self.do(lambda t: (write if t is self.expected else on_device)(x(t), y(t)))

    @rule(rng=RANDOM)
    def write_to_a_read_only_view(self, rng):
        """Nothing changes. The view is kept, for other rules to read."""
        (source, info), slot, write = self.pick(rng), rng.randrange(SLOT_COUNT), rng.choice(WRITES)
        write = gcb.jit(write) if rng.random() < 0.5 else write

        def attempt(tensors):
            x = tensors[source]
            tensors[slot] = gcb.broadcast_to(x[:1], info.shape)
            with pytest.raises(ValueError, match="read-only"):
                write(x, tensors[slot][::-1].T.T)

        self.do(attempt)

    @rule(rng=RANDOM)
    def trace(self, rng):
        """A chain that also reads a captured view, may write into it, and returns a view too."""
        info = self.part(rng) if rng.random() < 0.5 else self.pick(rng)[1]
        captured, calls, habit = self.find(rng, info), [], self.habit(rng, 2)
        x = gcb.zeros(info.shape, info.dtype, device="reference")
        for call_seed in [habit.random() for _ in range(3)]:
            calls.append(random_call(Random(call_seed), x.info))
            x = calls[-1](x)
        name, writes = f"jitted {rng.randrange(2)}", rng.random() < 0.4

        def define(tensors):
            other = captured(tensors)

            def chain(x):
                total = gcb.add(x, other, saturate=False, out=other if writes else None)
                return reduce(lambda x, call: call(x), calls, total), x[::-1]

            tensors[name] = chain if tensors is self.expected else gcb.jit(chain)

        self.do(define)
        self.traced[name] = info
        self.replay(rng)

    @precondition(lambda self: self.traced)
    @rule(rng=RANDOM)
    def replay(self, rng):
        name, info = rng.choice(list(self.traced.items()))
        source, slots = self.find(rng, info, self.habit(rng, 1)), rng.sample(range(SLOT_COUNT), 2)
        self.do(lambda t: t.update(zip(slots, t[name](source(t)), strict=True)))

    @rule(rng=RANDOM)
    def read(self, rng):
        self.compare([rng.randrange(SLOT_COUNT + 2)])

    @invariant()
    def count(self):
        self.tally.append(None)

    def teardown(self):
        if self.expected:
            self.compare(range(SLOT_COUNT + 2))


@pytest.mark.filterwarnings("ignore:jit has traced")
def test_random_programs_equal_the_reference(gpu_spec, machine_seed, pytestconfig):
    wanted, tally = pytestconfig.option.machine_steps // pytestconfig.option.machine_seeds, []
    while len(tally) < wanted:
        options = settings(
            max_examples=2 + (wanted - len(tally)) // 80,
            derandomize=False,
            suppress_health_check=list(HealthCheck),
        )
        machine = seed(f"{machine_seed} {len(tally)}")(
            lambda: Machine(gpu_spec, machine_seed, tally)
        )
        stateful.run_state_machine_as_test(machine, settings=options)
