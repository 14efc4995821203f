import { JitterBuffer } from "./jitter-buffer.js";

registerProcessor(
  "latentd",
  class extends AudioWorkletProcessor {
    buffer = new JitterBuffer(sampleRate);

    constructor() {
      super();
      this.port.onmessage = ({ data }) => this.buffer.receive(data);
    }

    process(_inputs, [[left, right]]) {
      this.buffer.pull(left, right);
      return true;
    }
  },
);
