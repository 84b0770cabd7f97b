// Turns the PTX that we print into a JavaScript generator for one thread, which yields wherever it must wait.
// 32-bit registers hold int32 numbers and 64-bit ones unsigned bigints, whatever an instruction takes them for.

const bytes = new DataView(new ArrayBuffer(8));
const through = (set, get) => (value) => {
  set(value);
  return get();
};

function truncate(value, bits, isSigned) {
  // As the PTX manual has it, apart from the one case in which NaN gives 0.
  if (Number.isNaN(value)) return 1n << BigInt(bits - 1);
  const [least, end] = isSigned ? [-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1)] : [0n, 2n ** BigInt(bits)];
  return value <= Number(least) ? least : value >= Number(end) ? end - 1n : BigInt(Math.trunc(value));
}

/** A number that rounds to float32 as the bigint itself would. */
function sticky(whole) {
  const size = whole < 0n ? -whole : whole;
  const kept = size < 2n ** 53n ? size : (size & ~2047n) | (size & 2047n ? 2048n : 0n);
  return Number(whole < 0n ? -kept : kept);
}

const HELPERS = {
  f32: through(
    (bits) => bytes.setInt32(0, bits),
    () => bytes.getFloat32(0),
  ),
  f64: through(
    (bits) => bytes.setBigUint64(0, bits),
    () => bytes.getFloat64(0),
  ),
  f16: through(
    (bits) => bytes.setUint16(0, bits),
    () => bytes.getFloat16(0),
  ),
  bitsOf32: through(
    (value) => bytes.setFloat32(0, value),
    () => bytes.getInt32(0),
  ),
  bitsOf64: through(
    (value) => bytes.setFloat64(0, value),
    () => bytes.getBigUint64(0),
  ),
  bitsOf16: through(
    (value) => bytes.setFloat16(0, value),
    () => bytes.getUint16(0),
  ),
  toBfloat16: (bits) =>
    (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : ((bits + ((bits >>> 16) & 1) + 0x7fff) >>> 16) & 0xffff,
  nearest: (value) => (Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value)),
  popc: (value) => value.toString(2).replaceAll("0", "").length,
  truncate,
  sticky,
};

const isWide = (type) => type.endsWith("64");

function registerOf(operand, type) {
  if (operand.startsWith("%")) return `r_${operand.slice(1).replace(".", "_")}`;
  if (/^[a-z]/i.test(operand)) return `at_${operand}`;
  if (type === "pred") return String(operand !== "0");
  return isWide(type) ? `${BigInt.asUintN(64, BigInt(operand))}n` : `(${BigInt.asIntN(32, BigInt(operand))})`;
}

/** An operand's value as `type`. */
function read(operand, type) {
  const bits = registerOf(operand, type);
  if (type[0] === "f") return `${type}(${bits})`;
  const forms = {
    s8: `(${bits} << 24 >> 24)`,
    s16: `(${bits} << 16 >> 16)`,
    u16: `(${bits} & 0xffff)`,
    u32: `(${bits} >>> 0)`,
    s64: `BigInt.asIntN(64, ${bits})`,
  };
  return forms[type] ?? bits;
}

/** The bits of a value of `type`. */
function bitsOf(value, type) {
  if (type[0] === "f") return `bitsOf${type.slice(1)}(${value})`;
  return type === "pred" ? `!!(${value})` : isWide(type) ? `BigInt.asUintN(64, ${value})` : `(${value}) | 0`;
}

const INFIX = { add: "+", sub: "-", mul: "*", div: "/", rem: "%", and: "&", or: "|", xor: "^" };
const TESTS = { eq: "===", ne: "!==", neu: "!==", lt: "<", le: "<=", gt: ">" };

function arithmetic(op, type, [a, b, c]) {
  const isFloat = type[0] === "f";
  if (op === "mul" && !isFloat && !isWide(type)) return `Math.imul(${a}, ${b})`;
  if ((op === "div" || op === "rem") && !isFloat) return `${b} ? ${a} ${INFIX[op]} ${b} : ${b}`;
  const formulas = {
    min: `${a} < ${b} ? ${a} : ${b}`,
    max: isFloat ? `Math.max(${a}, ${b})` : `${a} > ${b} ? ${a} : ${b}`,
    not: type === "pred" ? `!${a}` : `~${a}`,
    neg: `-${a}`,
    abs: isFloat ? `Math.abs(${a})` : `${a} < 0 ? -${a} : ${a}`,
    fma: `${a} * ${b} + ${c}`,
    sqrt: `Math.sqrt(${a})`,
    ex2: `2 ** ${a}`,
    lg2: `Math.log2(${a})`,
  };
  if (op in INFIX) return `${a} ${INFIX[op]} ${b}`;
  if (op in formulas) return formulas[op];
  throw new Error(`the simulated card has no ${op}`);
}

function convert(parts, operand) {
  const [to, from] = parts.slice(-2);
  const value = read(operand, from);
  if (to === "bf16") return `toBfloat16(${registerOf(operand, from)})`;
  if (parts.includes("sat")) return bitsOf(`Math.min(Math.max(${value} || 0, 0), 1)`, to);
  if (parts.includes("rni")) return bitsOf(`nearest(${value})`, to);
  if (to[0] === "f")
    return bitsOf(from[0] !== "f" && to === "f32" && isWide(from) ? `sticky(${value})` : `Number(${value})`, to);
  const whole = from[0] === "f" ? `truncate(${value}, ${to.slice(1)}, ${to[0] === "s"})` : value;
  if (isWide(to)) return bitsOf(`BigInt(${whole})`, to);
  return from[0] === "f" || isWide(from) ? `Number(BigInt.asIntN(32, ${whole}))` : whole;
}

function addressOf(operand, space) {
  const [, base, offset] = /^\[(.+?)\+(-?\d+)\]$/.exec(operand);
  if (space === "param") return offset;
  return space === "shared"
    ? `${registerOf(base, "u32")} + ${offset}`
    : `Number(BigInt.asUintN(64, ${registerOf(base, "u64")} + ${offset}n))`;
}

const listOf = (operand) => operand.replace(/[{}]/g, "").split(", ");

function access(op, parts, operands) {
  const [space, type] = [parts.find((part) => /global|shared|param/.test(part)), parts.at(-1)];
  const [where, what] = op === "ld" ? operands.toReversed() : operands.slice(-2);
  const [registers, width] = [listOf(what), Number(type.slice(1)) / 8];
  const kind = width === 8 ? "BigUint64" : `${type[0] === "u" && width < 4 ? "Uint" : "Int"}${8 * width}`;
  const find = `view = memory.${space}(${addressOf(where, space)}, ${width * registers.length}); at = memory.at;`;
  const [get, set] = [
    (i) => `view.get${kind}(at + ${i * width}, true)`,
    (i, value) => `view.set${kind}(at + ${i * width}, ${value}, true);`,
  ];
  if (op === "st") return find + registers.map((register, i) => set(i, registerOf(register, type))).join(" ");
  if (op === "ld") {
    const polls = parts.includes("relaxed") ? "hasPolled = true;" : "";
    return find + polls + registers.map((register, i) => `${registerOf(register, type)} = ${get(i)};`).join(" ");
  }
  const updated = bitsOf(arithmetic(parts.at(-2), type, [read("%old", type), read(what, type)]), type);
  return `${find} r_old = ${get(0)}; ${set(0, updated)} ${op === "atom" ? `${registerOf(operands[0], type)} = r_old;` : ""}`;
}

function translateInstruction(name, operands, place) {
  const [op, ...parts] = name.split(".");
  const type = parts.at(-1);
  const [target, ...sources] = operands;
  const assign = (value) => `${registerOf(target, type)} = ${value};`;
  const [a, b] = sources.map((source) =>
    source.startsWith("{") || source.startsWith("[") ? source : read(source, type),
  );
  switch (op) {
    case "ret":
      return "return;";
    case "bra":
      return `${target.startsWith("$again") ? "if (hasPolled) yield 0; hasPolled = false;" : ""} label = "${target}"; continue;`;
    case "prefetch":
      return `memory.global(${addressOf(target, "global")}, 1);`;
    case "bar":
      return `yield ${parts[0] === "warp" ? place : -place};`;
    case "shfl":
      return `team.offered[lane] = ${a}; yield ${place}; ${assign(`team.shown[${b} & 31]`)}`;
    case "vote":
      return `team.offered[lane] = ${registerOf(sources[0], "pred")}; yield ${place}; ${assign("team.shown.reduce((bits, vote, i) => bits | (vote << i), 0)")}`;
    case "ld":
    case "st":
    case "atom":
    case "red":
      return access(op, parts, operands);
    case "mov":
    case "cvta": {
      const [low, high] = listOf(target.startsWith("{") ? target : sources[0]).map((half) => registerOf(half, "b32"));
      if (target.startsWith("{")) return `${low} = Number(BigInt.asIntN(32, ${a})); ${high} = Number(${a} >> 32n) | 0;`;
      return assign(high ? `BigInt(${low} >>> 0) | (BigInt(${high} >>> 0) << 32n)` : registerOf(sources[0], type));
    }
    case "cvt":
      return assign(convert(parts, sources[0]));
    case "selp":
      return assign(`${registerOf(sources[2], "pred")} ? ${a} : ${b}`);
    case "setp":
      return assign(parts[0] === "nan" ? `Number.isNaN(${a})` : `${a} ${TESTS[parts[0]]} ${b}`);
    case "popc":
      return assign(`popc(${read(sources[0], type.replace("b", "u"))})`);
    case "shl":
    case "shr": {
      const [count, symbol] = [read(sources[1], "u32"), op === "shl" ? "<<" : type === "u32" ? ">>>" : ">>"];
      const beyond = type === "s32" ? `${a} >> 31` : "0";
      return assign(
        bitsOf(
          isWide(type) ? `${a} ${symbol} BigInt(${count})` : `${count} > 31 ? ${beyond} : ${a} ${symbol} ${count}`,
          type,
        ),
      );
    }
    default:
      return assign(
        bitsOf(
          arithmetic(
            op,
            type,
            sources.map((source) => read(source, type)),
          ),
          type,
        ),
      );
  }
}

/** The thread yields 0 to let others run, a positive number to wait for its team, and a negative one for its group. */
export function translate(text) {
  const shared = [];
  const code = [];
  const lines = text
    .slice(text.indexOf("{\n") + 2, text.lastIndexOf("}"))
    .trim()
    .split("\n");
  for (const [i, line] of lines.map((each) => each.trim()).entries()) {
    const [, array, size] = /^\.shared .* (\w+)\[(\d+)\];$/.exec(line) ?? [];
    if (array) shared.push({ name: array, bytes: Number(size) });
    else if (line.endsWith(":")) code.push(`case "${line.slice(0, -1)}":`);
    else if (!line.startsWith(".reg")) {
      const [, guard, name, rest] = /^(?:@!(\S+) )?(\S+?)(?: (.*))?;$/.exec(line);
      const instruction = translateInstruction(name, rest?.match(/\{.*?\}|[^, ]+/g) ?? [], i + 1);
      code.push(guard ? `if (!${registerOf(guard, "pred")}) { ${instruction} }` : instruction);
    }
  }
  const body = code.join("\n");
  const locals = [...new Set(body.match(/\br_[\w$]+/g))].filter((name) => !name.endsWith("id_x"));
  // Each array of the group gets addresses of its own, so that running off its end is noticed.
  const arrays = shared.map(({ name }, i) => `const at_${name} = ${(i + 1) << 20};`).join(" ");
  const source = `${arrays} return function* (r_tid_x, r_ctaid_x, memory, team) {
    const lane = r_tid_x & 31;
    let label = "", view, at, hasPolled = false, ${locals};
    for (;;) switch (label) { case "": ${body} }
  }`;
  return { thread: new Function(...Object.keys(HELPERS), source)(...Object.values(HELPERS)), shared };
}
