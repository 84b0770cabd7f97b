// Bad input gets the right error, names its operator, changes nothing and leaks nothing.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import * as sw from "../../src/index.ts";

const { ArgumentError, DeviceError, DTypeError, IndexError, OutOfMemoryError, OverlapError, ShapeError } = sw;

const x = sw.arange(6, { dtype: "float32" }).view([2, 3]);
const ints = sw.arange(6).view([2, 3]);
const [one, yes, first] = [sw.ones([1]), sw.tensor([true]), sw.tensor([0n])];
const cyclic = [];
cyclic.push(cyclic);
const laterCycle = [[1]];
laterCycle.push(laterCycle);
const repeated = (depth, leaf) => (depth === 0 ? leaf : Array(1e4).fill(repeated(depth - 1, leaf)));
const [tall, wide] = [first.expand([1e6, 1]), first.expand([1e6])];

test.each([
  [
    ArgumentError,
    /^cumsum: unknown option "dtpye"; the options are "dtype", "reverse", "restart", "exclusive", "out"$/,
    () => x.cumsum(0, { dtpye: "float64" }),
  ],
  [ArgumentError, /^zeros: dtype must be one of "bool", .*got "flaot32"$/, () => sw.zeros([1], { dtype: "flaot32" })],
  [ArgumentError, /^to: dtype must be/, () => x.to("constructor")],
  [ArgumentError, /^zeros: shape\[0\] must be an integer, got 1.5$/, () => sw.zeros([1.5])],
  [ArgumentError, /^cumsum: dim must be an integer, got undefined$/, () => x.cumsum()],
  [ArgumentError, /^countNonzero: expected an object of options, got 0/, () => x.countNonzero(0)],
  [ArgumentError, /^gather: expected an object of options/, () => x.gather(0, [[0]], one)],
  [ArgumentError, /^sum: expected an object of options, got an object \(Map\)/, () => x.sum(new Map([["dim", 0]]))],
  [ArgumentError, /^scatterReduce: reduce must be one of/, () => x.scatterReduce(0, [[0]], [[1]], "median")],
  [
    ArgumentError,
    /^scatterAdd_: unknown option "alpha"; there are none$/,
    () => x.scatterAdd_(0, [[0]], [[1]], { alpha: 2 }),
  ],
  [ArgumentError, /^flip: expected an object of options, got 1/, () => x.flip(0, 1)],
  [
    ShapeError,
    /^maskedScatter: the mask chooses 6 elements/,
    () => ints.get("::-1").maskedScatter([true], [1], { out: ints }),
  ],
  [ArgumentError, /^get: "0, 1" is not a slice/, () => x.get("0, 1")],
  [ArgumentError, /^get: a slice's step cannot be zero$/, () => x.get("::0")],
  [ArgumentError, /^get: items\[0\] is undefined/, () => x.get(undefined)],
  [ArgumentError, /^get: items\[0\]\[1\] is 1, expected a boolean/, () => x.get([true, 1])],
  [ArgumentError, /^tensor: the nested array contains itself$/, () => sw.tensor(cyclic)],
  [ArgumentError, /^tensor: expected a number, bigint, boolean or \{re, im\}, got "1"$/, () => sw.tensor(["1"])],
  [ArgumentError, /^configure: threads must be from 1 to/, () => sw.configure({ threads: 0 })],
  [ArgumentError, /^cummax: out.indices must be a tensor/, () => x.cummax(0, { out: { values: x } })],
  [DeviceError, /^toGPUBuffer: the tensor is on "cpu"/, () => sw.toGPUBuffer(x)],
  [DeviceError, /^to: "cuda" is not open yet/, () => x.to("cuda")],
  [ShapeError, /^zeros: shape \[-1\] has the negative size -1$/, () => sw.zeros([-1])],
  [ShapeError, /^zeros: a tensor has at most 32 dimensions/, () => sw.zeros(Array(33).fill(1))],
  [ShapeError, /^get: a tensor has at most 32 dimensions/, () => x.get(...Array(31).fill(null))],
  [
    ShapeError,
    /^tensor: the nested array is ragged: expected an array of length 2 at \[1\]/,
    () => sw.tensor([[1, 2], [3]]),
  ],
  [ShapeError, /^tensor: the nested array is ragged: expected a single value at \[1\]/, () => sw.tensor([1, [2]])],
  [ShapeError, /^tensor: the nested array is ragged/, () => sw.tensor(laterCycle)],
  [ShapeError, /^reshape: shape \[4, -1\] does not fit 6 elements$/, () => x.reshape([4, -1])],
  [ShapeError, /^cumsum: the destination has shape \[1\], expected \[2, 3\]$/, () => x.cumsum(0, { out: one })],
  [
    ShapeError,
    /^maskedSelect: the destination has shape \[1\], expected \[6\]$/,
    () => x.maskedSelect([true], { out: one }),
  ],
  [ShapeError, /^set: the value has shape \[2\], expected \[6\]$/, () => x.set(yes.expand([2, 3]), [1, 2])],
  [ShapeError, /^maskedFill: shapes \[2, 3\] and \[2\] do not broadcast/, () => x.maskedFill([true, false], 0)],
  [
    IndexError,
    /^gather: index 7 is out of bounds for dimension 1 with size 3 \(found at index\[1, 0\]; expected -3 to 2\)$/,
    () => x.gather(1, [[0], [7]]),
  ],
  [IndexError, /^take: index\[1\] is NaN/, () => x.take([0, Number.NaN])],
  [IndexError, /^take: index 4294967297 is out of bounds/, () => x.take([2 ** 32 + 1])],
  [IndexError, /^get: items\[0\] is 1.5/, () => x.get(1.5)],
  [ShapeError, /^indexAdd: source has shape \[\], expected \[1\]$/, () => one.indexAdd(0, [0], one.get(0))],
  [ShapeError, /^indexAdd: a 0-d tensor takes one index/, () => one.get(0).indexAdd(0, [0, 0], [1, 1])],
  [IndexError, /^takeAlongDim: dimension 0 does not exist/, () => one.get(0).takeAlongDim(0, { dim: 0 })],
  [IndexError, /^indexPut: too many indices/, () => one.indexPut([[0], true], 1)],
  [IndexError, /^get: too many indices/, () => x.get(0, 0, 0)],
  [IndexError, /^get: a subscript can have only one "..."$/, () => x.get("...", "...")],
  [IndexError, /^get: a mask of shape \[3\] does not match/, () => x.get([true, true, true])],
  [IndexError, /^flip: dimension 1 appears twice/, () => x.flip([1, -1])],
  [
    IndexError,
    /^asStrided: the view reaches element 6 of a storage of 6 elements$/,
    () => x.asStrided([2, 3], [3, 1], 1),
  ],
  [IndexError, /^asStrided: the view reaches element -1/, () => x.asStrided([2], [-1], 0)],
  [DTypeError, /^take: index has dtype float32/, () => x.take(one)],
  [DTypeError, /^indexAdd_: the source has dtype int64, expected float32$/, () => x.indexAdd_(0, [0, 1], ints)],
  [DTypeError, /^maskedFill_: the mask has dtype int64, expected bool$/, () => x.maskedFill_(ints, 0)],
  [DTypeError, /^set: int64 cannot hold NaN/, () => ints.set(0, [1, 2, Number.NaN])],
  [DTypeError, /^logcumsumexp: the input has dtype int64/, () => ints.logcumsumexp(0)],
  [OverlapError, /^cumsum: the destination shares elements with the input/, () => x.cumsum(0, { out: x.get("::-1") })],
  [OverlapError, /^cummax: out.values and out.indices/, () => ints.cummax(0, { out: { values: ints, indices: ints } })],
  [
    OutOfMemoryError,
    /^get: needs 3.638 TiB at once, but the tensors of one call must fit in 3.99\d GiB$/,
    () => x.get(tall, wide),
  ],
  [
    DTypeError,
    /^add_: the result has dtype float32, which cannot be stored in a tensor of int64$/,
    () => ints.add_(0.5),
  ],
  [DTypeError, /^lt: int64 cannot hold/, () => ints.lt(2n ** 63n)],
  [ShapeError, /^mul_: the destination has shape \[1\], expected \[2, 3\]$/, () => one.mul_(x)],
  [OverlapError, /^sub_: the destination shares elements with an operand/, () => x.sub_(x.get(0))],
  [ArgumentError, /^clamp: expected \{min\}, \{max\} or both$/, () => x.clamp({})],
  [ArgumentError, /^cummax: unknown option "exclusive"/, () => x.cummax(0, { exclusive: true })],
  [ShapeError, /^cumsum_: shape \[2\] does not broadcast to \[2, 3\]$/, () => x.cumsum_(0, { restart: [true, false] })],
  [ArgumentError, /^scan: the definition must come from defineScan\(\)/, () => x.scan(0, { identity: 0 })],
  [IndexError, /^topk: k is 4, but dimension 1 has size 3$/, () => x.topk(4)],
  [ShapeError, /^cat: tensors\[1\] has shape \[1\] and tensors\[0\] \[2, 3\]/, () => sw.cat([x, one])],
  [
    ShapeError,
    /^segmentReduce: the lengths add up to 3, but the dimension has size 2$/,
    () => x.segmentReduce("sum", { lengths: [1, 2], out: x }),
  ],
  [
    ArgumentError,
    /^segmentReduce: lengths\[1\] is -1, expected 0 to 3$/,
    () => x.segmentReduce("sum", { lengths: [3, -1, 1], dim: 1 }),
  ],
  [
    ArgumentError,
    /^segmentReduce: offsets\[2\] is 1; offsets must not fall/,
    () => x.segmentReduce("sum", { offsets: [0, 2, 1], out: x }),
  ],
  [OutOfMemoryError, /^set: needs to count 1000000000000 elements/, () => x.set(tall, wide, 0)],
  [OutOfMemoryError, /^maskedSelect: needs to count/, () => one.maskedSelect(yes.expand([1e12]))],
  [OutOfMemoryError, /^zeros: needs 16 GiB/, () => sw.zeros([2 ** 32])],
  [OutOfMemoryError, /^arange: needs/, () => sw.arange(1e15)],
  [OutOfMemoryError, /^tensor: needs/, () => sw.tensor(repeated(3, 0))],
  [OutOfMemoryError, /^tensor: needs/, () => sw.tensor(repeated(3, []))],
  [OutOfMemoryError, /^toArray: needs room for/, () => one.expand([1e9]).toArray()],
  [OutOfMemoryError, /^toArray: needs room for/, () => one.get(":0").expand([5e7, 0]).toArray()],
  [OutOfMemoryError, /^unbind: needs 1000000000 tensors/, () => one.expand([1e9]).unbind()],
])("%# %o %s", (errorClass, message, call) => {
  const before = sw.memoryStats();
  expect(call).toThrow(errorClass);
  expect(call).toThrow(message);
  expect(sw.memoryStats()).toEqual(before);
  for (const tensor of [x, ints]) expect(tensor.view([6]).toArray()).toEqual([0, 1, 2, 3, 4, 5]);
});

test("every error class extends StridewiseError and bears its own name", () => {
  const names = Object.keys(sw).filter((name) => name.endsWith("Error"));
  expect(names).toHaveLength(11);
  for (const name of names)
    expect([new sw[name]("") instanceof sw.StridewiseError, new sw[name]("").name]).toEqual([true, name]);
});

test("whatever the arguments, a call succeeds or throws a StridewiseError, and leaves no temporary behind", async () => {
  const detached = new Float32Array(2);
  structuredClone(detached, { transfer: [detached.buffer] });
  const tensors = () => {
    const disposed = sw.ones([2, 3]);
    disposed.dispose();
    const quantized = x.quantize({ dtype: "quint8", scale: 1, zeroPoint: 0 });
    return [
      x.clone(),
      ints.clone(),
      x.to("bool"),
      x.to("complex32"),
      sw.tensor(0n),
      sw.tensor(true),
      sw.tensor(1),
      sw.zeros([0, 3]),
      sw.arange(2),
      one.expand([2, 3]),
      quantized,
      disposed,
    ];
  };
  const plain = [
    0,
    1,
    -1,
    2,
    0.5,
    1e15,
    Number.NaN,
    1n,
    2n ** 70n,
    true,
    null,
    undefined,
    "",
    ":",
    "...",
    "sum",
    "mean",
    "int8",
    Symbol("s"),
    () => 1,
    {},
    Object.create(null),
    { re: 1, im: 1 },
    [],
    [0],
    [0, 1],
    [-1, 3],
    [[0]],
    [null],
    [true, false],
    [[]],
    new Array(2),
    cyclic,
    new Int32Array(2),
    new DataView(new ArrayBuffer(4)),
    detached,
    { dim: 0 },
    { dtype: "float16" },
    { accumulate: true },
    { out: null },
    { out: {} },
    { asTuple: true },
    { reverse: true, exclusive: true },
    { restart: [true, false, true] },
    { lengths: [1, 1] },
    { offsets: [0, 3] },
    { min: 0.5 },
    { alpha: 0.5 },
    { dims: [2], type: "int32", data: new Int32Array(2) },
    { shape: [2], stride: [-1], offset: 0, data: [1, 2] },
    sw.defineScan({ identity: 0, combine: (a, b) => a.add(b).sqrt() }),
  ];
  const methods = Object.getOwnPropertyNames(sw.Tensor.prototype).filter(
    (name) => name !== "constructor" && typeof x[name] === "function" && !/^(keep|download|toOnnx|.*Async)$/.test(name),
  );
  const functions = [
    "tensor",
    "fromBytes",
    "zeros",
    "full",
    "arange",
    "slice",
    "where",
    "cat",
    "stack",
    "searchsorted",
    "defineScan",
    "scope",
    "showKernels",
  ];
  const callables = [
    ...methods.map((name) => (self, args) => self[name](...args)),
    ...functions.map((name) => (_, args) => sw[name](...args)),
    ...Object.values(sw.backward).map((gradient) => (self, args) => gradient(self, self, ...args)),
  ];
  const choice = fc.noBias(fc.nat(10_000));
  const property = fc.property(choice, choice, fc.array(choice, { maxLength: 5 }), (callable, self, picks) => {
    const before = sw.memoryStats().storages;
    sw.scope(() => {
      const made = tensors();
      const pool = [
        ...made,
        ...made,
        ...plain,
        0,
        0,
        0,
        0,
        0,
        0,
        made.slice(0, 2),
        ...made.slice(0, 3).map((out) => ({ out })),
      ];
      try {
        callables[callable % callables.length](
          made[self % made.length],
          picks.map((pick) => pool[pick % pool.length]),
        );
      } catch (error) {
        if (!(error instanceof sw.StridewiseError)) throw error;
      }
    });
    expect(sw.memoryStats().storages).toBe(before);
  });
  await fc.assert(property, {
    seed: Number(process.env.STRIDEWISE_SEED ?? 1),
    numRuns: 20_000 * Number(process.env.STRIDEWISE_RUNS ?? 1),
  });
});
