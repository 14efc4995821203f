// Holds just enough sound to ride out the network, and follows the drift between two clocks.
//
// It watches the least that it had to spare lately. In silence it corrects that at once. Under a sound it reads
// up to 0.1% (under 2 cents) faster or slower, and jumps only after a real stall.

const CAPACITY = 1 << 17; // Frames
const [LEAST_MARGIN_S, MOST_MARGIN_S] = [0.005, 0.2];
const BURST_S = 0.012; // A browser pulls several blocks in a row.
const WINDOW_S = 0.25;
const N_WINDOWS = 8;
const CALM_WINDOWS = 20; // After these with no gap, the margin shrinks.
const JUMP_ABOVE_S = 0.04;
const CORRECT_OVER_S = 4;
const MOST_TRIM = 0.001;
const SMOOTHING_S = 0.003; // Hides the edges of a gap or a jump.

export class JitterBuffer {
  constructor(outputRate) {
    this.outputRate = this.rate = outputRate;
    this.frames = new Float32Array(2 * CAPACITY);
    this.written = this.at = this.lastSounded = 0;
    this.isPlaying = this.isBroken = false;
    this.marginS = LEAST_MARGIN_S;
    this.spares = [Infinity]; // In frames, the least of each window
    this.pulled = this.calmWindows = this.trim = this.gaps = 0;
    [this.last, this.step] = [[0, 0], [0, 0]];
  }

  // Takes the sample rate, or interleaved float32 frames.
  receive(data) {
    if (typeof data === "number") return void (this.rate = data);
    const samples = new Float32Array(data);
    for (let at = 0; at < samples.length; at++) {
      this.frames[(2 * this.written + at) % this.frames.length] = samples[at];
      if (samples[at]) this.lastSounded = this.written + (at >> 1);
    }
    this.written += samples.length / 2;
  }

  pull(left, right) {
    const pace = (this.rate / this.outputRate) * (1 + this.trim);
    const spare = this.written - this.at - left.length * pace - 3;
    const cushion = (this.marginS + BURST_S) * this.rate;
    if (this.isPlaying && spare < 0) {
      [this.isPlaying, this.isBroken, this.calmWindows] = [false, true, 0];
      this.marginS = Math.min(1.3 * this.marginS + 0.002, MOST_MARGIN_S);
      this.gaps++;
    } else if (this.isPlaying ? spare > CAPACITY / 2 : spare >= cushion) {
      this.jump(spare - cushion);
      [this.isPlaying, this.spares] = [true, [Infinity]];
    } else if (this.isPlaying) {
      this.steer(spare, left.length);
    }
    this.read(left, 0, pace);
    this.read(right, 1, pace);
    this.at += this.isPlaying ? left.length * pace : 0;
    this.isBroken = false;
  }

  steer(spare, nFrames) {
    const { spares, rate } = this;
    spares[0] = Math.min(spares[0], spare);
    if ((this.pulled += nFrames) < WINDOW_S * this.outputRate) return;
    if (++this.calmWindows > CALM_WINDOWS) this.marginS = Math.max(0.97 * this.marginS, LEAST_MARGIN_S);
    const excessS = Math.min(...spares) / rate - this.marginS;
    const isSilent = this.lastSounded < this.at + Math.min(excessS, 0) * rate - 2;
    const jumps = isSilent || excessS > JUMP_ABOVE_S;
    if (jumps) this.jump(excessS * rate);
    this.trim = jumps ? 0 : Math.min(Math.max(excessS / CORRECT_OVER_S, -MOST_TRIM), MOST_TRIM);
    [this.pulled, this.spares] = [0, [Infinity, ...this.spares.slice(0, N_WINDOWS - 1)]];
  }

  jump(nFrames) {
    this.at = Math.max(Math.floor(this.at + nFrames), 1);
    this.spares = this.spares.map((spare) => spare - nFrames);
    this.isBroken = true;
  }

  read(output, channel, pace) {
    const sample = (frame) => this.frames[2 * (frame % CAPACITY) + channel];
    const fading = Math.exp(-1 / (SMOOTHING_S * this.outputRate));
    for (let index = 0; index < output.length; index++) {
      let value = 0;
      if (this.isPlaying) {
        const at = this.at + index * pace;
        const whole = Math.floor(at);
        value = cubic(sample(whole - 1), sample(whole), sample(whole + 1), sample(whole + 2), at - whole);
      }
      if (this.isBroken && !index) this.step[channel] = this.last[channel] - value;
      this.step[channel] = Math.abs(this.step[channel]) > 1e-7 ? this.step[channel] * fading : 0;
      output[index] = this.last[channel] = value + this.step[channel];
    }
  }
}

// Catmull-Rom, from b at 0 to c at 1
function cubic(a, b, c, d, way) {
  return b + (way * (c - a + way * (2 * a - 5 * b + 4 * c - d + way * (3 * (b - c) + d - a)))) / 2;
}
