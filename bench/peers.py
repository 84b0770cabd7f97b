"""Times PyTorch and NumPy for the benchmark: one JSON request on each line of stdin, one reply on stdout."""

import json
import statistics
import sys
import timeit
import warnings

import numpy as np
import torch

warnings.simplefilter("ignore")
ALL_THREADS = torch.get_num_threads()


def load_torch(spec):
    raw, dtype = np.fromfile(spec["file"], np.uint8), getattr(torch, spec["dtype"])
    stored = torch.from_numpy(raw).view(dtype).clone() if raw.size else torch.empty(0, dtype=dtype)
    return stored.as_strided(spec["shape"], spec["strides"])


def load_numpy(spec):
    stored = np.fromfile(spec["file"], spec["dtype"])
    return np.lib.stride_tricks.as_strided(stored, spec["shape"], [s * stored.itemsize for s in spec["strides"]])


def prepare(code, inputs, load):
    """Runs the set-up, and returns the names that the timed statement may use."""
    names = {name: (load_numpy if spec["plain"] else load)(spec) for name, spec in inputs.items()}
    names.update(torch=torch, np=np)
    exec(code.get("setup", ""), names)
    return names


def save_answer(code, names, path):
    exec(code["run"], names)
    answer = names[code["result"]]
    parts = answer if isinstance(answer, (tuple, list)) else [answer]
    with open(path, "wb") as file:
        for part in parts:
            if isinstance(part, torch.Tensor):
                flat = torch.empty(part.numel(), dtype=part.dtype).copy_(part.detach().reshape(-1))
                part = flat.view(torch.uint8).numpy() if flat.numel() else np.empty(0)
            file.write(np.ascontiguousarray(part).tobytes())


def seconds_per_call(code, names, request, best):
    # Deleting the result inside the loop matches disposing it.
    timer = timeit.Timer(code["run"] + ("; del r" if code["result"] == "r" else ""), globals=names)
    calls = 1
    while timer.timeit(calls) < request["batchSeconds"]:
        calls *= 2
    times = []
    for _ in range(request["batches"]):
        times.append(timer.timeit(calls) / calls)
        if len(times) >= 2 and min(times) > 3 * best:
            break
    return statistics.median(times)


def serve(request):
    times = {}
    torch.set_num_threads(1)
    names = prepare(request["torch"], request["inputs"], load_torch)
    save_answer(request["torch"], names, request["answers"]["PyTorch"])
    # NumPy goes first and all threads last, because idle OpenMP threads go on spinning for a while.
    if "numpy" in request:
        numpy_names = prepare(request["numpy"], request["inputs"], load_numpy)
        save_answer(request["numpy"], numpy_names, request["answers"]["NumPy"])
        times["NumPy"] = seconds_per_call(request["numpy"], numpy_names, request, float("inf"))
    for threads in sorted({1, ALL_THREADS}):
        torch.set_num_threads(threads)
        best = min(times.values(), default=float("inf"))
        times[f"PyTorch/{threads}"] = seconds_per_call(request["torch"], names, request, best)
    return {"times": times}


print(json.dumps({"versions": f"PyTorch {torch.__version__}, NumPy {np.__version__}"}), flush=True)
for line in sys.stdin:
    try:
        reply = serve(json.loads(line))
    except (RuntimeError, TypeError, NotImplementedError, IndexError, ValueError) as error:
        reply = {"refusal": str(error).splitlines()[0]}
    print(json.dumps(reply), flush=True)
