/** From an object detector's raw output, for a mirrored camera image, to the boxes that it is sure of. */
import * as sw from "stridewise";
import { seededRandom } from "./random.ts";

export const [CLASSES, ANCHORS, IMAGE_SIZE, THRESHOLD] = [80, 8400, 640, 0.25];

/**
 * `output` has a column for each anchor: its centre and size, and then a score for each class. The result has a row for
 * each detection, best first: left, top, right, bottom, score and class.
 */
export function detect(output: Float32Array): Float32Array {
  return sw.scope(() => {
    const anchors = sw.tensor(output, { shape: [4 + CLASSES, -1] });
    const confident = anchors.get(":", anchors.get("4:").amax({ dim: 0 }).gt(THRESHOLD));
    const [centres, halves, best] = [confident.get(":2"), confident.get("2:4").div(2), confident.get("4:").max(0)];

    const corners = sw.cat([centres.sub(halves), centres.add(halves)]).clamp_({ min: 0, max: IMAGE_SIZE });
    corners.set("::2", corners.get("2::-2").neg().add_(IMAGE_SIZE));
    const columns = sw.cat([corners, sw.stack([best.values, best.indices.to("float32")])]);
    return columns
      .transpose(0, 1)
      .get(best.values.argsort({ descending: true }))
      .toTypedArray();
  });
}

/** Made-up output, in which about one anchor in sixty has found something. */
export function makeOutput(): Float32Array {
  const random = seededRandom(2);
  return Float32Array.from({ length: (4 + CLASSES) * ANCHORS }, (_, i) => {
    if (i < 4 * ANCHORS) return random() * (i < 2 * ANCHORS ? IMAGE_SIZE : IMAGE_SIZE / 4);
    return random() < 1 / 3600 ? random() : random() / 100;
  });
}

export function show(): void {
  const rows = detect(makeOutput());
  console.log(`Detections in a made-up output of ${ANCHORS} anchors and ${CLASSES} classes`);
  console.log(
    `  ${rows.length / 6} boxes; the best is of class ${rows[5]}, at [${Array.from(rows.subarray(0, 4), Math.round).join(", ")}]`,
  );
}
