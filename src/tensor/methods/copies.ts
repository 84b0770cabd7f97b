import { DTYPES, type DType, type QuantizedDType } from "../../core/dtype.ts";
import { DTypeError } from "../../core/errors.ts";
import type { DeviceName, Stored } from "../../devices/device.ts";
import { assign, clone, contiguous, flip } from "../../ops/copies.ts";
import { movedTo, startTransfer, transfer } from "../../ops/transfer.ts";
import {
  call,
  callAsync,
  choiceOf,
  DEVICE_NAMES,
  deviceOf,
  dimsOf,
  dtypeOf,
  optionsOf,
  quantizationOf,
} from "../checks.ts";
import type { Handle, Quantization } from "../lifetime.ts";
import { assignedOf, fillValueOf, handleOf, moving, quantized, realViewOf, storedOf, viewOf } from "../operands.ts";
import { own, type Tensor } from "../tensor.ts";
import type { FillValue, OutOption, ValuesLike } from "../types.ts";

type StoredInteger<D extends DType> = D extends "quint8" ? "uint8" : D extends "qint8" ? "int8" : "int32";

function quantizedHandleOf(tensor: Tensor): Handle {
  if (tensor.quantization === undefined)
    throw new DTypeError(`the tensor has dtype ${tensor.dtype}, expected a quantized one`);
  return handleOf(tensor);
}

export class CopyMethods<D extends DType> {
  /**
   * A copy with storage of its own. It keeps the stride order of a tensor without gaps.
   *
   * @example
   * const x = sw.tensor([1, 2]);
   * x.clone().fill_(0);
   * x; // => [1, 2]
   */
  clone(this: Tensor<D>): Tensor<D> {
    return call("clone", () => own(clone(storedOf(this), this.dtype), this.quantization));
  }

  /**
   * The elements in row-major order. It shares the storage if they already are, and either way the result is an owner.
   *
   * @example
   * sw.zeros([2, 3]).transpose(0, 1).contiguous().strides; // => [2, 1]
   */
  contiguous(this: Tensor<D>): Tensor<D> {
    return call("contiguous", () => own(contiguous(storedOf(this)), this.quantization));
  }

  /**
   * The tensor as another dtype, or on a device. It shares the storage if nothing changes, and either way the result
   * is an owner. Floats are truncated to integers, integers wrap, and complex numbers lose their imaginary part.
   *
   * @example
   * sw.tensor([1.9, -1.9]).to("int32"); // => [1, -1]
   */
  to<To extends DType>(this: Tensor<D>, dtype: To): Tensor<To>;
  to(this: Tensor<D>, device: DeviceName): Tensor<D>;
  to(this: Tensor<D>, target: DType | DeviceName): Tensor {
    return call("to", () => {
      const input = storedOf(this);
      if (DEVICE_NAMES.includes(target as DeviceName)) return own(movedTo(deviceOf(target), input), this.quantization);
      return target === input.dtype ? own(input, this.quantization) : own(clone(input, dtypeOf(target)));
    });
  }

  /**
   * A copy on the CPU, from any device.
   *
   * @example
   * const copy = await sw.ones([2]).download();
   * copy.device; // => "cpu"
   */
  async download(this: Tensor<D>): Promise<Tensor<D>> {
    const input = call("download", () => storedOf(this));
    const { isGpu, canWait } = input.storage.device;
    const copyNow = (): Stored => (isGpu ? transfer(input, deviceOf()) : clone(input, input.dtype));
    const copy = canWait
      ? copyNow
      : await callAsync("download", () => call("download", () => startTransfer(input, deviceOf())));
    return call("download", () => own(copy(), this.quantization));
  }

  /**
   * Overwrites every element from `source`, which is broadcast and converted. It may overlap this tensor, or be on
   * another device.
   *
   * @example
   * const x = sw.arange(4);
   * x.get("1:").copy_(x.get(":-1"));
   * x; // => [0, 0, 1, 2]
   */
  copy_(this: Tensor<D>, source: ValuesLike): Tensor<D> {
    call("copy_", () => assign(storedOf(this), assignedOf(handleOf(this), source, movedTo)));
    return this;
  }

  /**
   * Sets every element to `value`.
   *
   * @example
   * sw.zeros([2]).fill_(3); // => [3, 3]
   */
  fill_(this: Tensor<D>, value: FillValue): Tensor<D> {
    call("fill_", () => assign(viewOf(this), fillValueOf(viewOf(this), value)));
    return this;
  }

  /**
   * A copy with the given dimensions reversed. For a view, use a subscript with a negative step.
   *
   * @example
   * sw.tensor([[1, 2], [3, 4]]).flip([1]); // => [[2, 1], [4, 3]]
   */
  flip(this: Tensor<D>, dims: number | readonly number[], options?: OutOption<D>): Tensor<D> {
    return call("flip", () =>
      moving(this, optionsOf(options, ["out"]), (out, input) => flip(out, input, dimsOf(dims, "dims"))),
    );
  }

  /**
   * Stores floats as the nearest of the integers `value / scale + zeroPoint`, within the dtype's range.
   *
   * @example
   * sw.tensor([0.5, 100]).quantize({ dtype: "quint8", scale: 0.25, zeroPoint: 10 }).intRepr(); // => [12, 255]
   */
  quantize<To extends QuantizedDType>(this: Tensor<D>, options: { readonly dtype: To } & Quantization): Tensor<To> {
    return call("quantize", () => {
      const given = optionsOf(options, ["dtype", "scale", "zeroPoint"]);
      const dtype = choiceOf(given.dtype, "dtype", ["quint8", "qint8", "qint32"]);
      const quantization = quantizationOf(dtype, given.scale, given.zeroPoint);
      return own(quantized(viewOf(this), dtype, quantization), quantization);
    });
  }

  /**
   * The real numbers that a quantized tensor stands for.
   *
   * @example
   * sw.tensor([0.6]).quantize({ dtype: "qint8", scale: 0.25, zeroPoint: 0 }).dequantize(); // => [0.5]
   */
  dequantize(this: Tensor<D>): Tensor<"float32"> {
    return call("dequantize", () => own(realViewOf(quantizedHandleOf(this))));
  }

  /**
   * A copy of a quantized tensor's stored integers.
   *
   * @example
   * sw.tensor([0.6]).quantize({ dtype: "qint8", scale: 0.25, zeroPoint: 1 }).intRepr(); // => [3]
   */
  intRepr(this: Tensor<D>): Tensor<StoredInteger<D>> {
    return call("intRepr", () => {
      const { part } = DTYPES[this.dtype];
      return own(clone(quantizedHandleOf(this).liveView.retype(part), part));
    });
  }
}
