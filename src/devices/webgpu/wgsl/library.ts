/**
 * What WGSL lacks or leaves open, as functions that a module includes if it calls them. Every number is held as its
 * bits: in a u32, or in a vec2u with the low word first.
 */

/**
 * WGSL may regroup and fuse float arithmetic, and assume that it meets no NaN. It cannot see through a result that has
 * had a zero added to its bits, if it learns that zero only at run time. With a xor in its place, costly scans take
 * about a tenth longer on an H200.
 */
const hidden = (float: string): string => `bitcast<u32>(${float}) + launch.zero`;

const floatFunction = (name: string, expression: string, parameters = "a: u32, b: u32"): string =>
  `fn ${name}(${parameters}) -> u32 { return ${hidden(expression.replace(/\b[abc]\b/g, "bitcast<f32>($&)"))}; }`;

/** Only the result is hidden, since no grouping of a polynomial's terms is wrong. */
export function polynomial(operands: readonly string[]): string {
  const [x, ...coefficients] = operands.map((bits) => `bitcast<f32>(${bits})`);
  return hidden(coefficients.reduceRight((sum, coefficient) => `fma(${sum}, ${x}, ${coefficient})`));
}

const wideFunction = (name: string, body: string, second = "vec2u", result = "vec2u"): string =>
  `fn ${name}(a: vec2u, b: ${second}) -> ${result} { ${body} }`;

/** A shift's count is taken modulo 32, so the bits that cross between words move in two steps. */
const shiftRight = (name: string, high: string, fill: string): string =>
  wideFunction(
    name,
    `let high = ${high}; return select(vec2u((a.x >> b) | ((a.y << 1u) << ~b), high), vec2u(high, ${fill}), b >= 32u);`,
    "u32",
  );

const FUNCTIONS = [
  floatFunction("add_f32", "a + b"),
  floatFunction("sub_f32", "a - b"),
  floatFunction("mul_f32", "a * b"),
  floatFunction("multiplyAdd_f32", "fma(a, b, c)", "a: u32, b: u32, c: u32"),
  floatFunction("multiplySubtract_f32", "fma(a, b, -c)", "a: u32, b: u32, c: u32"),
  floatFunction("nearest_f32", "round(a)", "a: u32"),
  floatFunction("exp2_f32", "exp2(a)", "a: u32"),
  floatFunction("log2_f32", "log2(a)", "a: u32"),

  wideFunction("add_u64", "let low = a.x + b.x; return vec2u(low, a.y + b.y + u32(low < a.x));"),
  wideFunction("sub_u64", "return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));"),
  wideFunction(
    "mul_u64",
    `let x = vec2u(a.x & 0xffffu, a.x >> 16u); let y = vec2u(b.x & 0xffffu, b.x >> 16u);
  let first = x.y * y.x + ((x.x * y.x) >> 16u); let second = x.x * y.y + (first & 0xffffu);
  return vec2u(a.x * b.x, x.y * y.y + (first >> 16u) + (second >> 16u) + a.x * b.y + a.y * b.x);`,
  ),
  wideFunction("lt_u64", "return select((a.y < b.y), (a.x < b.x), a.y == b.y);", "vec2u", "bool"),
  wideFunction("lt_i64", "let sign = vec2u(0u, 1u << 31u); return lt_u64(a ^ sign, b ^ sign);", "vec2u", "bool"),
  wideFunction(
    "shl_u64",
    "let low = a.x << b; return select(vec2u(low, (a.y << b) | ((a.x >> 1u) >> ~b)), vec2u(0u, low), b >= 32u);",
    "u32",
  ),
  shiftRight("shr_u64", "a.y >> b", "0u"),
  shiftRight("shr_i64", "u32(i32(a.y) >> b)", "u32(i32(a.y) >> 31u)"),
  "fn clz_u64(a: vec2u) -> u32 { return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u); }",
  wideFunction(
    "div_u64",
    `if ((a.y | b.y) == 0u) { return vec2u(a.x / b.x, 0u); }
  var left = a; var found = vec2u();
  for (var bit = 63u; bit < 64u; bit--) {
    if (!lt_u64(shr_u64(left, bit), b)) { left = sub_u64(left, shl_u64(b, bit)); found |= shl_u64(vec2u(1u, 0u), bit); }
  }
  return found;`,
  ),
];

export const LIBRARY = new Map(FUNCTIONS.map((text) => [/^fn (\w+)/.exec(text)?.[1] as string, text]));
