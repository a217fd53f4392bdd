// Translate in Node, with a folder from `edgemt pack MODEL FOLDER --standalone --to de`.
//
//     npm install
//     node translate.js FOLDER "Good morning." "Thank you."
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { InferenceSession, Tensor } from "onnxruntime-node";

export async function load(folder, options = {}) {
  const read = (name) => new Tokenizer(JSON.parse(readFileSync(join(folder, name), "utf8")), {});
  const source = read("tokenizer.json");
  const hasTwo = existsSync(join(folder, "target-tokenizer.json"));
  const target = hasTwo ? read("target-tokenizer.json") : source;
  const session = await InferenceSession.create(join(folder, "model.onnx"), options);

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

if (realpathSync(process.argv[1]) === import.meta.filename) {
  const [folder, ...sentences] = process.argv.slice(2);
  const translate = await load(folder);
  for (const sentence of sentences) console.log(await translate(sentence));
}
