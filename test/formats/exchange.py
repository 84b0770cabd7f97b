"""Reads every file in a folder with NumPy or safetensors, and writes its arrays again in each way that they can."""

import pathlib
import sys
import zipfile

import numpy as np
import safetensors
import safetensors.numpy

ours, theirs = map(pathlib.Path, sys.argv[1:])
for path in ours.glob("*.npy"):
    array = np.load(path)
    swapped = array.astype(array.dtype.newbyteorder(">"), order="F")
    for version, variant in [(1, array), (2, array.copy(order="F")), (3, swapped)]:
        with open(theirs / f"{version}.{path.name}", "wb") as file:
            np.lib.format.write_array(file, variant, (version, 0))

# With limits this low, every size and offset takes its 64-bit form.
for prefix, limit in [("small", zipfile.ZIP64_LIMIT), ("zip64", 0)]:
    for path in ours.glob("*.npz"):
        arrays = dict(np.load(path))
        zipfile.ZIP64_LIMIT, usual = limit, zipfile.ZIP64_LIMIT
        np.savez(theirs / f"{prefix}.{path.name}", **arrays)
        np.savez_compressed(theirs / f"{prefix}-compressed.{path.name}", **arrays)
        zipfile.ZIP64_LIMIT = usual

for path in ours.glob("*.safetensors"):
    with safetensors.safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}
        safetensors.numpy.save_file(arrays, theirs / path.name, file.metadata())
