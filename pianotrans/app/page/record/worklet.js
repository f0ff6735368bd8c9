// @ts-nocheck (The types of an audio worklet's global scope are not in the DOM library.)
// Posts the microphone's samples in blocks, and the rest when it gets any message.

const BLOCK_SIZE = 2048;

class CaptureProcessor extends AudioWorkletProcessor {
  #block = new Float32Array(BLOCK_SIZE);
  #length = 0;

  constructor() {
    super();
    this.port.onmessage = () => {
      this.#postBlock();
      this.port.postMessage(null);
    };
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#block[this.#length++] = sample;
      if (this.#length === BLOCK_SIZE) this.#postBlock();
    }
    return true;
  }

  #postBlock() {
    if (this.#length) this.port.postMessage(this.#block.slice(0, this.#length));
    this.#length = 0;
  }
}

registerProcessor("capture", CaptureProcessor);
