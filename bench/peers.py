"""Times PyTorch and NumPy for the benchmark: one JSON request on each line of stdin, one reply on stdout."""

import itertools
import json
import statistics
import sys
import timeit
import warnings

import numpy as np
import torch

warnings.simplefilter("ignore")
ALL_THREADS = torch.get_num_threads()
DEVICE = sys.argv[1]


def load_torch(spec, device):
    raw, dtype = np.fromfile(spec["file"], np.uint8), getattr(torch, spec["dtype"])
    stored = torch.from_numpy(raw).view(dtype) if raw.size else torch.empty(0, dtype=dtype)
    return stored.to(device, copy=True).as_strided(spec["shape"], spec["strides"])


def load_numpy(spec):
    stored = np.fromfile(spec["file"], spec["dtype"])
    return np.lib.stride_tricks.as_strided(stored, spec["shape"], [s * stored.itemsize for s in spec["strides"]])


def prepare(code, inputs, device):
    """Runs the set-up, and returns the names that the timed statement may use. NumPy has no device."""
    names = {
        name: load_torch(spec, device) if device and not spec["plain"] else load_numpy(spec)
        for name, spec in inputs.items()
    }
    names.update(torch=torch, np=np, itertools=itertools, device=device)
    exec(code.get("setup", ""), names)
    return names


def statement_of(code):
    return f"{code['before']}; {code['run']}" if "before" in code else code["run"]


def save_answer(code, names, request, peer):
    exec(statement_of(code), names)
    answer = names[code["result"]]
    parts = answer if isinstance(answer, (tuple, list)) else [answer]
    with open(request["answers"][peer], "wb") as file:
        for part in parts:
            if isinstance(part, torch.Tensor):
                checked = part.detach().reshape(-1)
                if checked.numel() > request["mostChecked"]:
                    checked = checked[:: request["sampleStep"]]
                flat = torch.empty(checked.numel(), dtype=part.dtype).copy_(checked)
                part = flat.view(torch.uint8).numpy() if flat.numel() else np.empty(0)
            elif np.size(part) > request["mostChecked"]:
                part = part.reshape(-1)[:: request["sampleStep"]]
            file.write(np.ascontiguousarray(part).tobytes())


def seconds_per_call(code, names, request, best):
    # Deleting the result inside the loop matches disposing it.
    timer = timeit.Timer(statement_of(code) + ("; del r" if code["result"] == "r" else ""), globals=names)

    def batch(calls):
        start = timeit.default_timer()
        timer.timeit(calls)
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return timeit.default_timer() - start

    calls = 1
    batch(calls)
    while batch(calls) < request["batchSeconds"]:
        calls *= 2
    times = []
    for _ in range(request["batches"]):
        times.append(batch(calls) / calls)
        if len(times) >= 2 and min(times) > 3 * best or times[0] > 1:
            break
    return statistics.median(times)


def time_on_cpu(request):
    times = {}
    torch.set_num_threads(1)
    names = prepare(request["torch"], request["inputs"], "cpu")
    save_answer(request["torch"], names, request, "PyTorch")
    # NumPy goes first and all threads last, because idle OpenMP threads go on spinning for a while.
    if "numpy" in request:
        numpy_names = prepare(request["numpy"], request["inputs"], None)
        save_answer(request["numpy"], numpy_names, request, "NumPy")
        times["NumPy"] = seconds_per_call(request["numpy"], numpy_names, request, float("inf"))
    for threads in sorted({1, ALL_THREADS}):
        torch.set_num_threads(threads)
        best = min(times.values(), default=float("inf"))
        times[f"PyTorch/{threads}"] = seconds_per_call(request["torch"], names, request, best)
    return times


def compiled(code, names):
    """The same statement, a function of `x`, through torch.compile with static shapes."""
    torch.compiler.reset()
    names["compiled"] = torch.compile(eval("lambda x: " + code["run"].removeprefix("r = "), names), dynamic=False)
    return {**code, "run": "r = compiled(x)"}


def time_on_gpu(request):
    code, times = request["torch"], {}
    # The CPU gives the answer, because the GPU's own are imprecise in 16 bits, and not repeatable for duplicates.
    torch.use_deterministic_algorithms(False)
    torch.set_num_threads(1)
    save_answer(code, prepare(code, request["inputs"], "cpu"), request, "PyTorch")
    torch.set_num_threads(ALL_THREADS)
    torch.utils.deterministic.fill_uninitialized_memory = False
    names = prepare(code, request["inputs"], DEVICE)
    for mode in reversed(request["modes"]):
        torch.use_deterministic_algorithms(mode == "deterministic", warn_only=True)
        best = min(times.values(), default=float("inf"))
        times[mode] = seconds_per_call(compiled(code, names) if mode == "compiled" else code, names, request, best)
    return times


print(json.dumps({"versions": f"PyTorch {torch.__version__}, NumPy {np.__version__}"}), flush=True)
for line in sys.stdin:
    try:
        reply = {"times": (time_on_cpu if DEVICE == "cpu" else time_on_gpu)(json.loads(line))}
    except (RuntimeError, TypeError, NotImplementedError, IndexError, ValueError) as error:
        reply = {"refusal": str(error).splitlines()[0]}
    print(json.dumps(reply), flush=True)
