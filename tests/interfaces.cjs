// Prints, as JSON, the members of each interface that a file of declarations exports.
const [typescript, file] = process.argv.slice(2);
const ts = require(typescript);

const program = ts.createProgram([file], { module: ts.ModuleKind.Preserve, noResolve: true, types: [] });
const checker = program.getTypeChecker();
const members = {};
for (const symbol of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
  if (!(symbol.flags & ts.SymbolFlags.Interface)) continue;
  const type = checker.getDeclaredTypeOfSymbol(symbol);
  const inherited = type.getBaseTypes().flatMap((base) => base.getProperties());
  members[symbol.name] = type.getProperties().flatMap((it) => (inherited.includes(it) ? [] : it.name));
}
console.log(JSON.stringify(members));
