"""Carry out `gcbackend tune`: search, time the finalists again, and keep the fastest."""

import argparse
from contextlib import closing, suppress
from dataclasses import replace

import gcbackend as gcb
from gcbackend.cli.tune import summary
from gcbackend.cli.tune.progress import Progress
from gcbackend.cli.tune.search import OutOfTimeError, RejectedError, Search, Timer
from gcbackend.cli.tune.summary import Finalist
from gcbackend.cli.tune.timer import DeviceTimer
from gcbackend.core.tuning import ROWS, Gpu
from gcbackend.core.tuning.choices import tunable_facts
from gcbackend.runtime import saved_tuning
from gcbackend.runtime.device import Adapter
from gcbackend.runtime.own_tuning import own_facts, own_row, saved_facts

_INTERRUPTED = "interrupted"
# The rest of the time is left for single facts, even where shaders are slow to compile.
_ROWS_SHARE = 0.5


def run(args: argparse.Namespace) -> int:
    adapter = gcb.device(args.device)._adapter
    if adapter.kind == "reference":
        raise ValueError("the reference device runs no shaders, so it has nothing to tune")
    try:
        path = saved_tuning.path_for(adapter)
    except RuntimeError:
        raise ValueError(
            "there is no home folder to keep it in: set GCBACKEND_TUNING_DIR"
        ) from None
    if args.forget:
        print(f"Removed {path}" if path.exists() else f"Nothing was kept for {adapter.spec}")
        path.unlink(missing_ok=True)
        return 0
    # A folder that cannot be made is better found before the search.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return _tune(adapter, args)


def _tune(adapter: Adapter, args: argparse.Namespace) -> int:
    own, saved = own_facts(adapter), saved_facts(adapter)
    in_use = ("kept", saved) if saved else (own_row(adapter), own)
    # Its own row is likely to be the best. No row brings its watchdog along.
    names = sorted(ROWS, key=lambda name: name != own_row(adapter))
    rows = {name: replace(own, **tunable_facts(ROWS[name].gpu)) for name in names}  # type: ignore[arg-type]
    start = (args.start, rows[args.start]) if args.start else in_use

    with closing(Progress(args.seconds)) as progress:
        progress.show("sizing the workloads")
        timer = DeviceTimer(adapter, start[1])
        try:
            _check_all(timer, start[1], progress)
        except RejectedError as error:
            advice = "please report it, and try --start with another row"
            raise ValueError(f"the start ({start[0]}) fails on {error}; {advice}") from None
        search, ending = _search(
            timer, start[1], {} if args.no_rows else rows, args.seconds, progress
        )
        entrants = {"start": start, "in use": in_use}
        if not args.no_rows and (name := search.best_row(rows)):
            entrants["best row"] = name, rows[name]
        entrants["result"] = "", search.best
        finalists = _time_again(timer, entrants, progress)

    # Of equals, the last: the result.
    winner = min(reversed(finalists), key=lambda finalist: finalist.mean)
    print(*summary.heading(adapter, timer.nbytes), sep="\n")
    print(f"search: {ending}; {len(search.speeds) - 1} candidates, {progress.elapsed:.0f} s in all")
    print(*summary.findings(search, rows), "", *summary.table(timer.titles, finalists), sep="\n")
    print(f'\nThe column "{winner.role}" is kept in {saved_tuning.save(adapter, winner.gpu)}')
    if ending == _INTERRUPTED:
        raise KeyboardInterrupt
    return 0


def _search(
    timer: Timer, start: Gpu, rows: dict[str, Gpu], seconds: float, progress: Progress
) -> tuple[Search, str]:
    """With the reason that it ended."""

    def on_progress(label: str) -> None:
        if progress.elapsed > seconds:
            raise OutOfTimeError
        progress.show(f"{search.speeds[search.best]:.2f} times the start; trying {label}")

    search = Search(timer, start, on_progress)
    try:
        before = progress.elapsed
        for name, gpu in rows.items():
            if progress.elapsed - before < _ROWS_SHARE * (seconds - before):
                search.try_row(name, gpu)
        search.improve_facts()
    except OutOfTimeError:
        return search, "out of time (run it again to go on)"
    except KeyboardInterrupt:
        return search, _INTERRUPTED
    return search, "finished"


def _check_all(timer: Timer, gpu: Gpu, progress: Progress) -> None:
    for workload, title in enumerate(timer.titles):
        progress.show(f"checking {title}")
        timer.check(gpu, workload)


def _time_again(
    timer: Timer, entrants: dict[str, tuple[str, Gpu]], progress: Progress
) -> list[Finalist]:
    """The search's own figures favour its winners. The tuning in use may be wrong, and drop out."""
    sound = {}
    for role, entrant in entrants.items():
        with suppress(RejectedError):
            _check_all(timer, entrant[1], progress)
            sound[role] = entrant
    progress.show("timing the finalists")
    try:
        times = timer.seconds([gpu for _, gpu in sound.values()], range(len(timer.titles)))
    except RejectedError as error:
        raise ValueError(f"nothing was kept, since the last timing failed on {error}") from None
    return [Finalist(role, *sound[role], each) for role, each in zip(sound, times, strict=True)]
