// Loaded into every Node process of a confined command.
// Vite, and so Vitest, saves its compiled configuration in the project, imports it and deletes it, with no
// variable to choose the place. Here that module is served from memory under the name that Vite chose.
const { promises } = require("node:fs");

const { mkdir, writeFile } = promises;
promises.mkdir = async (folder, ...rest) => {
  if (!String(folder).endsWith("/node_modules/.vite-temp")) return mkdir(folder, ...rest);
};
promises.writeFile = async (file, source, ...rest) => {
  const { register } = require("node:module");
  if (!register || typeof file !== "string" || !/\.timestamp-\d+-\w+\.mjs$/.test(file)) {
    return writeFile(file, source, ...rest);
  }
  const url = require("node:url").pathToFileURL(file).href;
  const hooks = `
    const found = ${JSON.stringify({ url, source: String(source), format: "module", shortCircuit: true })};
    export const resolve = (name, context, next) => (name === found.url ? found : next(name, context));
    export const load = (url, context, next) => (url === found.url ? found : next(url, context));`;
  register(`data:text/javascript,${encodeURIComponent(hooks)}`);
};
