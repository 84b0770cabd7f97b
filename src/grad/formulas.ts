/** The elementwise steps of gradients. For complex numbers they follow PyTorch, and conjugate each derivative. */

import {
  choose,
  conjugate,
  convert,
  divide,
  divideByReal,
  type Element,
  equals,
  isNonzero,
  multiply,
  subtract,
} from "../kernel/element.ts";
import { exp } from "../kernel/elementary.ts";
import type { Formula } from "../kernel/formulas.ts";
import { select, type Value } from "../kernel/ir.ts";
import { gap } from "../kernel/logsumexp.ts";

const zeroLike = (element: Element): Element => element.map((part) => part.like(0));
const oneLike = (element: Element): Element => element.map((part, i) => part.like(i === 0 ? 1 : 0));
const onlyIf = (condition: Value, element: Element): Element => choose(condition, element, zeroLike(element));

export const conjugated: Formula = { name: "conjugate", apply: conjugate };

export const timesConjugate: Formula = {
  name: "timesConjugate",
  apply: (grad, factor) => multiply(grad, conjugate(convert(factor, grad[0].type))),
};

/** The same, but a zero leaves nothing even of an infinite gradient. */
export const timesEarlierFactors: Formula = {
  name: "timesEarlierFactors",
  apply: (grad, product) => onlyIf(isNonzero(product), timesConjugate.apply(grad, product)),
};

export const keepIfEqual: Formula = { name: "keepIfEqual", apply: (grad, [a], [b]) => onlyIf(a.eq(b), grad) };

export const keepIfSet: Formula = { name: "keepIfSet", apply: (grad, [mask]) => onlyIf(mask, grad) };
export const keepIfClear: Formula = { name: "keepIfClear", apply: (grad, [mask]) => onlyIf(mask.not(), grad) };

/** 1 for a value that is the extreme of its group, and otherwise 0. */
export const isExtreme: Formula = {
  name: "isExtreme",
  apply: (value, extreme) => [equals(value, extreme).or(value[0].isNaN())],
};

/** A gradient's share for one of `ties` equal extremes, if `hit` says that this is one. */
export const tieShare: Formula = {
  name: "tieShare",
  apply: (grad, [hit], [ties]) => onlyIf(hit.ne(0), divideByReal(grad, ties)),
};

export const isZero: Formula = { name: "isZero", apply: (value) => [isNonzero(value).not()] };

export const oneIfZero: Formula = {
  name: "oneIfZero",
  apply: (value) => choose(isNonzero(value), value, oneLike(value)),
};

/** A gradient times the product of the other factors, given the product of those that are not zero and how many are. */
export const otherFactors: Formula = {
  name: "otherFactors",
  apply(grad, factor, nonzeroProduct, [zeros]) {
    const others = divide(nonzeroProduct, oneIfZero.apply(factor));
    return onlyIf(zeros.eq(select(isNonzero(factor), zeros.like(0), 1)), multiply(grad, conjugate(others)));
  },
};

/** The conjugate of e^(part - whole), which is a term's weight within a log-sum-exp. A term of -∞ has none. */
export const weightIn: Formula = {
  name: "weightIn",
  apply(part, whole) {
    const [term, total] = [convert(part, "f64"), convert(whole, "f64")];
    const exponent = subtract(term, total).with(0, gap(term[0], total[0]));
    return onlyIf(term[0].ne(-Infinity), conjugate(exp(exponent)));
  },
};

export const wrappedIndex: Formula = {
  name: "wrappedIndex",
  apply: ([index], [size]) => [index.to("i64").add(select(index.to("i64").lt(0), size, 0))],
};

export const weighted: Formula = {
  name: "weighted",
  apply: (grad, part, whole) => multiply(convert(grad, "f64"), weightIn.apply(part, whole)),
};
