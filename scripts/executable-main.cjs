// The executable's one script. The program's chunks are its assets, so only those in use take memory.
const { getAsset } = require('node:sea');
const { compileFunction } = require('node:vm');

const loaded = new Map();

function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (!loaded.has(name)) {
    const module = { exports: {} };
    loaded.set(name, module);
    const file = name.slice('./'.length);
    compileFunction(getAsset(file, 'utf8'), ['module', 'require'], { filename: file })(module, load);
  }
  return loaded.get(name).exports;
}

load('./fairlead.js');
