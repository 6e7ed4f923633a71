"""What recording costs: CPU against other tracers, the size of a trace, and memory."""

import statistics

from tests.benchmarks.figures import figure, in_own_process
from tests.benchmarks.workloads import WORKLOADS

PEERS = {"collector": 9, "viztracer": 5, "openinference": 3}  # rounds; the dear ones need fewer to be told apart
SIZES = {"loop": 1000, "wide": 1000, "chat": 200}


def overhead(_):
    cases = [f"{name}:{mode}" for name in WORKLOADS for mode in ("sync", "async")]
    ours = in_own_process("tracers", "stepscope", 15, *cases)
    peers = {peer: in_own_process("tracers", peer, rounds, *cases) for peer, rounds in PEERS.items()}
    ratios = []
    for case in cases:
        added = {peer: results[case]["added"] for peer, results in peers.items()}
        ratios.append(max(ours[case]["added"], 1) / min(added.values()))
        others = ", ".join(f"{peer} {spent:.0f}" for peer, spent in added.items())
        detail = f"µs a task: bare {ours[case]['bare']:.0f}, stepscope {ours[case]['added']:.0f}, {others}"
        figure(f"added CPU / cheapest peer's, {case}", ratios[-1], 2 / 3, detail)
    figure("geometric mean", statistics.geometric_mean(ratios), 1 / 3)


def growth(_):
    for name, size in SIZES.items():
        small, large = (in_own_process("footprint", name, each) for each in (size, 10 * size))
        if name == "chat":
            figure("2,000-message chat: trace / its messages' JSON", large["trace"] / large["values"], 2)
            figure("2,000-message chat: slowest state at any step, ms", large["state_ms"])
        else:
            figure(f"{name}: trace bytes a task, values included", large["trace"] / (10 * size), 600)
            figure(f"{name}: viewer's bytes a task", large["memory"] / (10 * size), 2048)
        figure(f"{name} ×10: trace size", large["trace"] / small["trace"], 12)
        figure(f"{name} ×10: viewer's memory", large["memory"] / small["memory"], 12)
        (cpu,) = in_own_process("tracers", "stepscope", 7, f"{name}:sync:{10 * size}").values()
        figure(f"{name} ×10: added CPU / bare", cpu["added"] / cpu["bare"], 0.35)
    before, after = in_own_process("footprint", "server", 10_000)
    figure("memory after 10,000 runs / after 1,000", after / before, 1.02, f"{before / 1e6:.1f}, {after / 1e6:.1f} MB")
