// Paints a model's regions. Each clip spreads a little weight, and a pixel goes to the region with most.

const SIZE = 640;
const MAX_LIT = 24;

export class Terrain {
  constructor(model) {
    this.model = model;
    this.lit = new Map();
    this.owners = new Uint16Array(SIZE * SIZE);
    this.divide();
    this.picture = this.paint(0, 165);
  }

  // As the daemon decides it: the region of the nearest clip.
  regionAt([x, y]) {
    const distance = (clip) => Math.hypot(clip[0] - x, clip[1] - y);
    return this.model.clips.reduce((best, clip) => (distance(clip) < distance(best) ? clip : best))[2];
  }

  litPicture(region) {
    if (this.lit.size > MAX_LIT) this.lit.clear();
    if (!this.lit.has(region)) this.lit.set(region, this.paint(14, 290, region));
    return this.lit.get(region);
  }

  divide() {
    const { clips, regions } = this.model;
    const spread = (0.6 * SIZE) / Math.sqrt(clips.length);
    const [weights, best, second] = [0, 0, 0].map(() => new Float32Array(SIZE * SIZE));
    const bell = (middle) => {
      const first = Math.max(Math.floor(middle - 4 * spread), 0);
      const length = Math.min(Math.ceil(middle + 4 * spread), SIZE) - first;
      return [first, Float32Array.from({ length }, (_, at) => Math.exp(-(((first + at - middle) / spread) ** 2) / 2))];
    };
    regions.forEach((_, region) => {
      const touched = [];
      for (const [x, y] of clips.filter((clip) => clip[2] === region)) {
        const [[left, across], [top, down]] = [bell(x * SIZE), bell((1 - y) * SIZE)];
        for (let row = 0; row < down.length; row++) {
          for (let column = 0, at = (top + row) * SIZE + left; column < across.length; column++, at++) {
            if (!weights[at]) touched.push(at);
            weights[at] += down[row] * across[column];
          }
        }
      }
      for (const at of touched) {
        second[at] = Math.max(second[at], Math.min(best[at], weights[at]));
        if (weights[at] > best[at]) [best[at], this.owners[at]] = [weights[at], region];
        weights[at] = 0;
      }
    });
    // From 0 on a border to 1 well inside
    this.depths = best.map((weight, at) => (weight - second[at]) / (weight + second[at] || 1));
    this.border = 1.1 / spread; // The depth at one pixel from a border, or so
  }

  paint(lift, gain, only) {
    const image = new ImageData(SIZE, SIZE);
    const { owners, depths, border, model } = this;
    for (let at = 0; at < owners.length; at++) {
      if (only !== undefined && owners[at] !== only) continue;
      const { colour } = model.regions[owners[at]];
      for (let part = 0; part < 3; part++) image.data[4 * at + part] = lift + colour[part] * gain * (1.15 - 0.15 * depths[at]);
      image.data[4 * at + 3] = 255 * (depths[at] / border - 0.6);
    }
    const canvas = Object.assign(document.createElement("canvas"), { width: SIZE, height: SIZE });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }
}
