// Loads the model and translates, off the page's thread.
import { Tokenizer } from "./node_modules/@huggingface/tokenizers/dist/tokenizers.min.mjs";
import { InferenceSession, Tensor } from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";

async function download(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path} is missing`);
  const size = Number(response.headers.get("content-length"));
  let received = 0;
  const counter = new TransformStream({
    transform(chunk, controller) {
      received += chunk.length;
      if (size) postMessage({ loaded: received / size });
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter)).arrayBuffer();
}

async function tokenizer(path) {
  const response = await fetch(path);
  return response.ok ? new Tokenizer(await response.json(), {}) : null;
}

async function load() {
  const session = await InferenceSession.create(await download("model/model.onnx"));
  const source = await tokenizer("model/tokenizer.json");
  const target = (await tokenizer("model/target-tokenizer.json")) ?? source;

  return async (sentence) => {
    const { ids } = source.encode(sentence);
    const shape = [1, ids.length];
    const { output, cut } = await session.run({
      tokens: new Tensor("int64", BigInt64Array.from(ids, BigInt), shape),
      source_mask: new Tensor("bool", new Uint8Array(ids.length).fill(1), shape),
    });
    if (cut?.data[0]) console.warn("A translation reached the length limit, and may be cut short.");
    return target.decode(Array.from(output.data, Number), { clean_up_tokenization_spaces: false });
  };
}

try {
  const translate = await load();
  onmessage = async ({ data: lines }) => {
    const results = [];
    try {
      for (const line of lines) results.push(line.trim() && (await translate(line)));
    } catch (error) {
      results.push(`This line could not be translated: ${error.message}`);
    }
    postMessage({ ready: true, text: results.join("\n") });
  };
  postMessage({ ready: true, text: "" });
} catch (error) {
  postMessage({ ready: false, text: `The model could not be loaded: ${error.message}` });
}
