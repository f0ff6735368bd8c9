// The microphone and MIDI keyboards, as sources of the messages that the server records.

/**
 * @typedef {object} Input
 * @property {number} [sampleRate]
 * @property {(send: (message: Float32Array<ArrayBuffer> | string) => void, onLoss: () => void) => void} start
 * @property {() => Promise<void>} stop It resolves after the last message.
 * @property {() => number} getTimeSec
 */

/** These filters are made for speech, and remove a piano's sustained and soft notes. */
const RAW_AUDIO = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const FIRST_SYSTEM_STATUS = 0xf0;

export class InputError extends Error {}

/** @returns {Promise<Input>} */
export async function openMicrophone() {
  const stream = await navigator.mediaDevices
    .getUserMedia({ audio: RAW_AUDIO })
    .catch(({ name }) => {
      const denied = "Allow this page to use the microphone, in the browser’s address bar.";
      throw new InputError(
        name === "NotAllowedError"
          ? denied
          : "No microphone was found, or another program is using it.",
      );
    });
  const context = new AudioContext();
  await context.audioWorklet.addModule("app/record/worklet.js");
  const node = new AudioWorkletNode(context, "capture", {
    channelCount: 1,
    channelCountMode: "explicit",
  });
  const source = context.createMediaStreamSource(stream);
  const flushed = /** @type {PromiseWithResolvers<void>} */ (Promise.withResolvers());
  let sampleCount = 0;
  node.port.onmessage = () => flushed.resolve();
  return {
    sampleRate: context.sampleRate,
    start(send, onLoss) {
      node.port.onmessage = ({ data }) => {
        sampleCount += data?.length ?? 0;
        if (data) send(data);
        else flushed.resolve();
      };
      stream.getTracks()[0].onended = onLoss;
      source.connect(node).connect(context.destination); // The node's output is silent.
    },
    async stop() {
      source.disconnect();
      node.port.postMessage("flush");
      await flushed.promise;
      for (const track of stream.getTracks()) track.stop();
      await context.close();
    },
    getTimeSec: () => sampleCount / context.sampleRate,
  };
}

/** @returns {Promise<Input>} */
export async function openMidiKeyboards() {
  if (!navigator.requestMIDIAccess)
    throw new InputError("This browser has no MIDI input. Use Chrome, Edge or Firefox.");
  const access = await navigator.requestMIDIAccess().catch(() => {
    throw new InputError(
      "MIDI is not available. Allow this page to use it, in the browser’s address bar.",
    );
  });
  if (!access.inputs.size)
    throw new InputError("No MIDI keyboard was found. Connect one, and try again.");
  let startMs = 0;
  return {
    start(send) {
      startMs = performance.now();
      // A keyboard that is plugged in again continues the recording.
      access.onstatechange = () => {
        for (const input of access.inputs.values()) {
          input.onmidimessage = ({ data, timeStamp }) => {
            if (!data || data[0] >= FIRST_SYSTEM_STATUS) return;
            send(JSON.stringify([Math.max(timeStamp - startMs, 0) / 1000, [...data]]));
          };
        }
      };
      access.onstatechange(/** @type {MIDIConnectionEvent} */ (new Event("statechange")));
    },
    async stop() {
      access.onstatechange = null;
      for (const input of access.inputs.values()) input.onmidimessage = null;
    },
    getTimeSec: () => (performance.now() - startMs) / 1000,
  };
}
