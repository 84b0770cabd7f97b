/**
 * The expressions of the kernel IR: typed, pure, and any number of lanes wide. Code written on them serves scalars
 * and vectors alike, and a printer fits the lanes to its target's registers.
 */

export type IntegerType = "i8" | "u8" | "i16" | "u16" | "i32" | "u32" | "i64" | "u64";
export type FloatType = "f32" | "f64";
export type Type = "bool" | IntegerType | FloatType;

const SIZES: Readonly<Record<Type, number>> = {
  bool: 1,
  i8: 1,
  u8: 1,
  i16: 2,
  u16: 2,
  i32: 4,
  u32: 4,
  i64: 8,
  u64: 8,
  f32: 4,
  f64: 8,
};

/** The bits after a float's point, and what is added to its exponent. */
export const FLOAT_FORMATS = { f32: { fraction: 23, bias: 127 }, f64: { fraction: 52, bias: 1023 } } as const;

export const isFloatType = (type: Type): type is FloatType => type[0] === "f";
export const isSignedType = (type: Type): boolean => type[0] === "i";
export const sizeOf = (type: Type): number => SIZES[type];
export const integerType = (bytes: number, signed: boolean): IntegerType =>
  `${signed ? "i" : "u"}${8 * bytes}` as IntegerType;

export type UnaryOp = "neg" | "abs" | "sqrt" | "nearest" | "not" | "popcnt" | "ctz" | "clz" | "exp2" | "log2";
export type BinaryOp = "add" | "sub" | "mul" | "div" | "rem" | "min" | "max" | "and" | "or" | "xor";
export type CompareOp = "eq" | "ne" | "lt" | "le";

/** Memory that a GPU's kernel names: a buffer, or what the threads of one group share. A CPU has one heap. */
export interface Memory {
  readonly name: string;
  readonly scope: "device" | "group";
}

/** A quicker way that some targets have to a whole expression, with its operands. Others ignore it. */
export interface Shortcut {
  readonly name: "fromFloat16" | "toFloat16" | "toBfloat16" | "multiplyAdd" | "polynomial" | "maxOrNaN" | "saturate";
  readonly args: readonly Value[];
}

export type Node =
  | { readonly op: UnaryOp | BinaryOp | CompareOp }
  | { readonly op: "select" | "convert" | "bitcast" | "splat" | "pack" | "bitmask" | "swizzle" }
  | { readonly op: "shl" | "shr"; readonly count: number }
  | { readonly op: "shlBy" | "shrBy" }
  | { readonly op: "constant"; readonly value: number | bigint }
  | { readonly op: "variable"; readonly name: string }
  | { readonly op: "load"; readonly atomic: boolean; readonly memory?: Memory }
  | { readonly op: "shuffle"; readonly picks: readonly number[] };

/** Wherever a value meets a plain number, the number takes the value's type. */
export type Operand = Value | number | bigint;

export class Value {
  constructor(
    readonly node: Node,
    readonly type: Type,
    readonly lanes: number,
    readonly args: readonly Value[] = [],
    readonly shortcut?: Shortcut,
  ) {}

  /** What a constant holds in every lane. */
  get literal(): number | bigint | undefined {
    return this.node.op === "constant" ? this.node.value : undefined;
  }

  /** A constant of this value's type and lanes. */
  like(value: number | bigint): Value {
    return constant(this.type, value, this.lanes);
  }

  add(other: Operand): Value {
    return binary("add", this, other);
  }

  sub(other: Operand): Value {
    return binary("sub", this, other);
  }

  mul(other: Operand): Value {
    return binary("mul", this, other);
  }

  /** Integers round towards zero. */
  div(other: Operand): Value {
    return binary("div", this, other);
  }

  rem(other: Operand): Value {
    return binary("rem", this, other);
  }

  /** Gives this value if either is NaN. */
  min(other: Operand): Value {
    return binary("min", this, other);
  }

  /** Gives this value if either is NaN. */
  max(other: Operand): Value {
    return binary("max", this, other);
  }

  and(other: Operand): Value {
    return binary("and", this, other);
  }

  or(other: Operand): Value {
    return binary("or", this, other);
  }

  xor(other: Operand): Value {
    return binary("xor", this, other);
  }

  eq(other: Operand): Value {
    return compare("eq", this, other);
  }

  ne(other: Operand): Value {
    return compare("ne", this, other);
  }

  lt(other: Operand): Value {
    return compare("lt", this, other);
  }

  le(other: Operand): Value {
    return compare("le", this, other);
  }

  gt(other: Operand): Value {
    return compare("lt", other, this);
  }

  ge(other: Operand): Value {
    return compare("le", other, this);
  }

  /** A count that is a value is a uint32 below the type's width. Only GPUs shift left by one, or shift vectors. */
  shl(count: number | Value): Value {
    if (count instanceof Value) return new Value({ op: "shlBy" }, this.type, this.lanes, [this, count]);
    return this.#derive({ op: "shl", count });
  }

  /** Signed types shift their sign in. */
  shr(count: number | Value): Value {
    if (count instanceof Value) return new Value({ op: "shrBy" }, this.type, this.lanes, [this, count]);
    return this.#derive({ op: "shr", count });
  }

  neg(): Value {
    return this.#derive({ op: "neg" });
  }

  abs(): Value {
    return this.#derive({ op: "abs" });
  }

  sqrt(): Value {
    return this.#derive({ op: "sqrt" });
  }

  /** Rounds to a whole number, ties to even. */
  nearest(): Value {
    return this.#derive({ op: "nearest" });
  }

  not(): Value {
    return this.#derive({ op: "not" });
  }

  /** The number of set bits. */
  popcnt(): Value {
    return this.#derive({ op: "popcnt" });
  }

  /** The place of the lowest set bit. */
  ctz(): Value {
    return this.#derive({ op: "ctz" });
  }

  /** The number of zeros above the highest set bit, as a uint32. Only WebGPU has this. */
  clz(): Value {
    return this.#derive({ op: "clz" }, "u32");
  }

  /** 2^x to within two float32 steps, with subnormals taken as zero. Only GPUs have this and `log2`. */
  exp2(): Value {
    return this.#derive({ op: "exp2" });
  }

  log2(): Value {
    return this.#derive({ op: "log2" });
  }

  /** `this * factor + term`, rounded once where the target can. */
  multiplyAdd(factor: Value, term: Operand): Value {
    const sum = this.mul(factor).add(term);
    return sum.orShortcut("multiplyAdd", this, factor, sum.args[1]);
  }

  orShortcut(name: Shortcut["name"], ...args: Value[]): Value {
    return new Value(this.node, this.type, this.lanes, this.args, { name, args });
  }

  isNaN(): Value {
    return this.ne(this);
  }

  /** Converts each lane. Integers wrap. Floats truncate, saturate at 32 bits or more, and then wrap; NaN gives 0. */
  to(type: Type): Value {
    if (type === this.type) return this;
    return type === "bool" ? this.ne(0) : this.#derive({ op: "convert" }, type);
  }

  /** The same bits as another type of the same size. */
  bitcast(type: Type): Value {
    return type === this.type ? this : this.#derive({ op: "bitcast" }, type);
  }

  /** Repeats a scalar. A vector must have that many lanes already. */
  splat(lanes: number): Value {
    if (lanes === this.lanes) return this;
    if (this.lanes !== 1) throw new TypeError(`${this.lanes} lanes where ${lanes} are needed`);
    if (this.literal !== undefined) return constant(this.type, this.literal, lanes);
    return new Value({ op: "splat" }, this.type, lanes, [this]);
  }

  lane(index: number): Value {
    return shuffle([this], [index]);
  }

  /** Bit i of the result is lane i of a bool vector of at most 32 lanes. */
  bitmask(): Value {
    if (this.lanes === 1) return this.to("u32");
    // As in `select`, inverting the bits is cheaper than inverting the vector.
    if (this.node.op === "ne")
      return this.args[0]
        .eq(this.args[1])
        .bitmask()
        .xor(2 ** this.lanes - 1);
    return new Value({ op: "bitmask" }, "u32", 1, [this]);
  }

  /** Rearranges 16 bytes by 16 positions known only at run time. A position of 128 or more gives 0. */
  swizzle(positions: Value): Value {
    return new Value({ op: "swizzle" }, this.type, this.lanes, [this, positions]);
  }

  #derive(node: Node, type: Type = this.type): Value {
    return new Value(node, type, this.lanes, [this]);
  }
}

export function constant(type: Type, value: number | bigint, lanes = 1): Value {
  return new Value({ op: "constant", value }, type, lanes);
}

const FLOAT_BYTES = new DataView(new ArrayBuffer(8));

/** A constant's bits, as an integer that has the type's sign. */
export function bitsOfConstant(type: Type, value: number | bigint): bigint {
  if (!isFloatType(type)) return BigInt[isSignedType(type) ? "asIntN" : "asUintN"](8 * sizeOf(type), BigInt(value));
  FLOAT_BYTES[type === "f32" ? "setFloat32" : "setFloat64"](0, Number(value));
  return type === "f32" ? BigInt(FLOAT_BYTES.getUint32(0)) : FLOAT_BYTES.getBigUint64(0);
}

/** Gives operands one type and one lane count. At least one is a value. */
function unify(a: Operand, b: Operand, leastLanes = 1): [Value, Value] {
  const { type } = a instanceof Value ? a : (b as Value);
  const x = a instanceof Value ? a : constant(type, a);
  const y = b instanceof Value ? b : constant(type, b);
  if (x.type !== y.type) throw new TypeError(`${x.type} and ${y.type} meet without a conversion`);
  const lanes = Math.max(x.lanes, y.lanes, leastLanes);
  return [x.splat(lanes), y.splat(lanes)];
}

/** Address arithmetic is folded as it is built, so that schedules need no special cases for known strides. */
function foldAddress(op: BinaryOp, x: Value, y: Value): Value | undefined {
  if ((x.type !== "u32" && x.type !== "u64") || x.lanes !== 1 || (op !== "add" && op !== "mul")) return undefined;
  if (y.literal === undefined) return x.literal === undefined ? undefined : foldAddress(op, y, x);
  const known = Number(y.literal);
  if (x.literal !== undefined) return x.like(op === "add" ? Number(x.literal) + known : Number(x.literal) * known);
  if (op === "mul") return known === 0 ? y : known === 1 ? x : undefined;
  if (known === 0) return x;
  const earlier = x.node.op === "add" ? x.args[1].literal : undefined;
  return earlier === undefined ? undefined : x.args[0].add(Number(earlier) + known);
}

function binary(op: BinaryOp, a: Operand, b: Operand): Value {
  const [x, y] = unify(a, b);
  return foldAddress(op, x, y) ?? new Value({ op }, x.type, x.lanes, [x, y]);
}

function compare(op: CompareOp, a: Operand, b: Operand): Value {
  const [x, y] = unify(a, b);
  return new Value({ op }, "bool", x.lanes, [x, y]);
}

/** Lane by lane, `condition ? a : b`. Both are evaluated. */
export function select(condition: Value, a: Operand, b: Operand): Value {
  // Targets test vectors for equality, and then have to invert the answer.
  if (condition.node.op === "ne") return select(condition.args[0].eq(condition.args[1]), b, a);
  const [x, y] = unify(a, b, condition.lanes);
  return new Value({ op: "select" }, x.type, x.lanes, [condition.splat(x.lanes), x, y]);
}

/** Picks lanes by their places in `sources` laid end to end. */
export function shuffle(sources: readonly Value[], picks: readonly number[]): Value {
  const [first] = sources;
  if (picks.every((pick) => pick < first.lanes)) {
    if (first.lanes === 1) return first.splat(picks.length);
    if (first.literal !== undefined) return constant(first.type, first.literal, picks.length);
    if (picks.length === first.lanes && picks.every((pick, lane) => pick === lane)) return first;
    if (first.node.op === "shuffle") {
      const earlier = first.node.picks;
      return shuffle(
        first.args,
        picks.map((pick) => earlier[pick]),
      );
    }
  } else if (picks.every((pick) => pick >= first.lanes)) {
    return shuffle(
      sources.slice(1),
      picks.map((pick) => pick - first.lanes),
    );
  }
  return new Value({ op: "shuffle", picks }, first.type, picks.length, sources);
}

/** Builds a vector from scalars. */
export function pack(scalars: readonly Value[]): Value {
  return scalars.length === 1 ? scalars[0] : new Value({ op: "pack" }, scalars[0].type, scalars.length, scalars);
}

/** Reads neighbouring lanes from a byte address, at the time of the statement that uses them. */
export function load(type: Type, address: Value, lanes = 1): Value {
  return new Value({ op: "load", atomic: false }, type, lanes, [address]);
}

/** Reads a word, and with it all that its writer stored before an atomic store of it. */
export function loadAtomic(address: Value): Value {
  return new Value({ op: "load", atomic: true }, "u32", 1, [address]);
}
