// Usage: node run-wasm.mjs FOLDER, where FOLDER holds plugin.wasm and firmware.wasm.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

async function load(name) {
  const { instance } = await WebAssembly.instantiate(await readFile(`${process.argv[2]}/${name}.wasm`));
  return instance.exports.run;
}

const plugin = await load("plugin");
assert.equal(plugin(5), 10);
assert.equal(plugin(5000), 10010);
assert.equal((await load("firmware"))(4), 14);
console.log("WebAssembly counts its calls, and the no_std module runs");
