"""The list of experiments, and `reproduce`, which plays them, reruns them over a broker, and writes the folder."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from operator import call
from pathlib import Path

from bandshare.display.progress import progress_bar
from bandshare.display.words import BROKERS
from bandshare.launch.brokers import choose_broker
from bandshare.report import REPORT
from bandshare.reproduce.paper import allocation, anarchy, evolution, punishment, reach, regret
from bandshare.reproduce.report import page_of, write_figure
from bandshare.reproduce.reproduction import Reproduction, Rerun, rerun
from bandshare.reproduce.slides import convergence, equilibria, fairness, laws
from bandshare.reproduce.study import Study
from bandshare.reproduce.trials import Lab
from bandshare.sweeps.pool import WorkerPool
from bandshare_experiment.store.files import new_folder, write_json
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion

EXPERIMENTS: dict[str, Callable[[Lab], Study]] = {
    "equilibria": equilibria.study,
    "trajectory": convergence.trajectory,
    "freezing": convergence.freezing,
    "epsilon-limit": laws.vanishing_exploration,
    "wait": laws.waits,
    "dla": fairness.against_dla,
    "trial-and-error": fairness.against_trial_and_error,
    "fig2a": allocation.lattice,
    "fig2b": allocation.band_shares,
    "fig2c": anarchy.fixed_quality,
    "fig3a": anarchy.changing_quality,
    "fig3bc": reach.study,
    "fig4": punishment.study,
    "regret": regret.study,
    "recovery": evolution.recovery,
    "invasion": evolution.invasion,
}
QUICK_THINNING = 20
STUDIES_AT_ONCE = 3
"""While one waits for its rule to be compiled and checked, the others keep the workers busy."""
MOST_RERUNS_AT_ONCE = 4
"""A rerun often waits for its broker, so it keeps about one core busy. It takes up to 600 MB."""
RESULTS = "results.json"


def reproduce(
    quick: bool, out: Path | None, only: Sequence[str], broker: str | None, workers: int | None
) -> tuple[Reproduction, Path]:
    for name in only:
        if name not in EXPERIMENTS:
            raise InputError(f"--only: there is no experiment '{name}'. {suggestion(name, EXPERIMENTS)}")
    if broker not in (None, *BROKERS):
        cure = f"Use {' or '.join(BROKERS)}."
        raise InputError(f"--broker: reproduce starts its own, so '{broker}' cannot be used. {cure}")
    broker = choose_broker(broker)
    names = [name for name in EXPERIMENTS if name in only or not only]
    result = Reproduction(quick)
    pool = WorkerPool(workers)
    # Inside a rule of variants.py, the working folder is another one for every thread.
    made = new_folder(out, "reproduce")
    folder = made.absolute()
    models_rerun = set()
    figures = new_folder(folder / "figures", "figures")
    rerunning = ThreadPoolExecutor(min(pool.size, MOST_RERUNS_AT_ONCE))
    reruns: dict[str, Future[Rerun]] = {}
    try:
        with progress_bar() as advance, pool:
            advance("Experiments", 0, len(names))
            for name in study_all(names, Lab(pool, QUICK_THINNING if quick else 1), result):
                study = result.studies[name]
                # Starting a hundred processes takes seconds, so a quick pass reruns one experiment of each paper.
                if study.rerun:
                    model = study.rerun.experiment().world.payoff.model
                    if not (quick and model in models_rerun):
                        models_rerun.add(model)
                        place = folder / "reruns" / name
                        reruns[name] = rerunning.submit(rerun, study.rerun, study.whole_rerun, broker, quick, place)
                for picture in study.figures:
                    write_figure(picture, figures)
                advance("Experiments", len(result.studies), len(names))
            for done, each in enumerate(reruns.values()):
                advance("Reruns over the broker", done, len(reruns))
                each.result()
    finally:  # the finished experiments are worth keeping without the rest
        rerunning.shutdown(cancel_futures=True)
        result.reruns = {
            name: each.result() for name, each in reruns.items() if not (each.cancelled() or each.exception())
        }
        if result.studies:
            write_json(folder / RESULTS, result.as_json())
            page_of(result).write(folder / REPORT)
    return result, made


def study_all(names: Sequence[str], lab: Lab, result: Reproduction) -> Iterator[str]:
    """Adds each study to `result`, and yields its name. The workers play the next ones in the meantime."""
    labs = [replace(lab, played=[]) for _ in names]
    threads = ThreadPoolExecutor(STUDIES_AT_ONCE)
    try:
        studies = threads.map(call, [EXPERIMENTS[name] for name in names], labs)
        for name, own, study in zip(names, labs, studies, strict=True):
            result.studies[name] = study
            result.trials[name] = [(trial, lab.runs(trial)) for trial in own.played]
            yield name
    finally:  # those under way end with the pool
        threads.shutdown(wait=False, cancel_futures=True)
