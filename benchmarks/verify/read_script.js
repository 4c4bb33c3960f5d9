// What each JavaScript or TypeScript file defines, by the TypeScript compiler. See oracle.py for the format.
const fs = require("fs");
const path = require("path");
const ts = require(process.argv[2]);

function literal(node) {
  while (node && (ts.isAsExpression(node) || ts.isParenthesizedExpression(node))) node = node.expression;
  if (!node) return null;
  if (ts.isNumericLiteral(node)) return String(Number(node.text));
  if (ts.isStringLiteralLike(node)) return JSON.stringify(node.text);
  return [ts.SyntaxKind.TrueKeyword, ts.SyntaxKind.FalseKeyword].includes(node.kind) ? node.getText() : null;
}

const parameters = (node) =>
  node.parameters
    .filter((p) => p.name.getText() !== "this")
    .map((p) => [(p.dotDotDotToken ? "..." : "") + p.name.getText(), !!(p.questionToken || p.initializer || p.dotDotDotToken)]);

function resolve(specifier, file) {
  const options = { allowJs: true, moduleResolution: ts.ModuleResolutionKind.Node10 };
  const found = specifier.startsWith(".") && ts.resolveModuleName(specifier, path.resolve(file), options, ts.sys).resolvedModule;
  return found ? path.relative(".", found.resolvedFileName).replaceAll("\\", "/") : null;
}

function read(file) {
  const source = ts.createSourceFile(file, fs.readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true);
  const definitions = [], imported = new Map(), exported = [], links = [];
  const define = (name, owner, kind, more) => definitions.push({ name, owner, kind, ...more });

  function type(name, node) {
    const clauses = (node.heritageClauses || []).filter((clause) => clause.token === ts.SyntaxKind.ExtendsKeyword);
    const bases = clauses.flatMap((clause) => clause.types.map((base) => base.expression.getText().split(".").pop()));
    define(name, "", ts.isInterfaceDeclaration(node) ? "type" : "class", { bases });
    for (const member of node.members.filter((member) => member.name)) {
      const callable = ts.isMethodDeclaration(member) || ts.isMethodSignature(member);
      if (callable) define(member.name.getText(), name, "method", { params: parameters(member) });
      else define(member.name.getText(), name, "field");
    }
  }

  function bind(name, owner, value) {
    if (value && ts.isFunctionLike(value)) define(name, owner, owner ? "method" : "function", { params: parameters(value) });
    else if (value && ts.isClassExpression(value)) type(name, value);
    else define(name, owner, owner ? "field" : "constant", { value: literal(value) });
  }

  function declaration(node) {
    const required = /^require\(['"](.+?)['"]\)/.exec(node.initializer ? node.initializer.getText() : "");
    const items = ts.isIdentifier(node.name) ? [node] : node.name.elements.filter((item) => item.name);
    for (const item of items) {
      const name = item.name.getText();
      if (required) imported.set(name, [resolve(required[1], file), (item.propertyName || item.name).getText()]);
      else bind(name, "", item === node ? node.initializer : null);
    }
  }

  function assignment({ left, right }) {
    const [, owner, name] = /^(?:(\w+)\.prototype|(?:module\.)?exports)\.(\w+)$/.exec(left.getText()) || [];
    if (name && !owner && ts.isIdentifier(right) && right.text === name) exported.push([name, name]);
    else if (name) bind(name, owner || "", right);
    else if (left.getText() !== "module.exports") return;
    else if (ts.isObjectLiteralExpression(right)) {
      for (const item of right.properties.filter((item) => item.name)) {
        const key = item.name.getText();
        if (ts.isShorthandPropertyAssignment(item)) exported.push([key, key]);
        else bind(key, "", item.initializer || item);
      }
    } else if (right.name && !ts.isPropertyAccessExpression(right)) bind(right.name.text, "", right);
    else if (ts.isIdentifier(right)) exported.push([right.text, right.text]);
  }

  function statement(node) {
    const from = node.moduleSpecifier && resolve(node.moduleSpecifier.text, file);
    if (ts.isFunctionDeclaration(node) && node.name) bind(node.name.text, "", node);
    else if ((ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node)) && node.name) type(node.name.text, node);
    else if (ts.isTypeAliasDeclaration(node) || ts.isEnumDeclaration(node)) define(node.name.text, "", "type");
    else if (ts.isModuleDeclaration(node) && node.body) (node.body.statements || []).forEach(statement);
    else if (ts.isVariableStatement(node)) node.declarationList.declarations.forEach(declaration);
    else if (ts.isExpressionStatement(node) && ts.isBinaryExpression(node.expression)) assignment(node.expression);
    else if (ts.isIfStatement(node) || ts.isBlock(node) || ts.isTryStatement(node)) ts.forEachChild(node, statement);
    else if (ts.isImportDeclaration(node)) {
      for (const item of node.importClause?.namedBindings?.elements || []) imported.set(item.name.text, [from, (item.propertyName || item.name).text]);
    } else if (ts.isExportDeclaration(node)) {
      if (!node.exportClause) links.push(["*", from, "*"]);
      for (const item of node.exportClause?.elements || []) {
        const original = (item.propertyName || item.name).text;
        if (node.moduleSpecifier) links.push([item.name.text, from, original]);
        else exported.push([item.name.text, original]);
      }
    }
  }

  source.statements.forEach(statement);
  for (const [name, original] of exported) links.push([name, ...(imported.get(original) || [file, original])]);
  return { definitions, links };
}

const files = JSON.parse(fs.readFileSync(0, "utf8"));
console.log(JSON.stringify(Object.fromEntries(files.map((file) => [file, read(file)]))));
