// What each Go file under the working folder defines, by go/parser. See oracle.py for the format.
package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

type entry map[string]any

func bare(expression ast.Expr) string {
	name, _, _ := strings.Cut(strings.TrimLeft(types.ExprString(expression), "*"), "[")
	return name[strings.LastIndex(name, ".")+1:]
}

func function(name string, owner string, shape *ast.FuncType) entry {
	params := [][]any{}
	for _, field := range shape.Params.List {
		_, variadic := field.Type.(*ast.Ellipsis)
		for _, param := range field.Names {
			params = append(params, []any{param.Name, variadic})
		}
		if field.Names == nil {
			params = append(params, []any{"<unnamed>", variadic})
		}
	}
	kind := map[bool]string{true: "function", false: "method"}[owner == ""]
	return entry{"name": name, "owner": owner, "kind": kind, "params": params}
}

func declaredType(spec *ast.TypeSpec) (found []entry) {
	members, bases := []*ast.Field{}, []string{}
	switch shape := spec.Type.(type) {
	case *ast.StructType:
		members = shape.Fields.List
	case *ast.InterfaceType:
		members = shape.Methods.List
	}
	if spec.Assign.IsValid() {
		bases = append(bases, bare(spec.Type))
	}
	_, isInterface := spec.Type.(*ast.InterfaceType)
	for _, member := range members {
		if member.Names == nil {
			bases = append(bases, bare(member.Type))
		}
		for _, name := range member.Names {
			if isInterface {
				found = append(found, function(name.Name, spec.Name.Name, member.Type.(*ast.FuncType)))
			} else {
				found = append(found, entry{"name": name.Name, "owner": spec.Name.Name, "kind": "field"})
			}
		}
	}
	return append(found, entry{"name": spec.Name.Name, "owner": "", "kind": "type", "bases": bases})
}

func literal(values []ast.Expr, at int) any {
	if at < len(values) {
		if basic, ok := values[at].(*ast.BasicLit); ok {
			if number, err := strconv.ParseInt(basic.Value, 0, 64); err == nil {
				return strconv.FormatInt(number, 10)
			}
			if text, err := strconv.Unquote(basic.Value); err == nil && basic.Kind == token.STRING {
				quoted, _ := json.Marshal(text)
				return string(quoted)
			}
		}
	}
	return nil
}

func definitions(file *ast.File) []entry {
	found := []entry{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch declared := node.(type) {
		case *ast.FuncDecl:
			owner := ""
			if declared.Recv != nil && len(declared.Recv.List) > 0 {
				owner = bare(declared.Recv.List[0].Type)
			}
			found = append(found, function(declared.Name.Name, owner, declared.Type))
		case *ast.TypeSpec:
			found = append(found, declaredType(declared)...)
		case *ast.ValueSpec:
			for at, name := range declared.Names {
				found = append(found, entry{"name": name.Name, "owner": "", "kind": "constant", "value": literal(declared.Values, at)})
			}
		default:
			return true
		}
		return false
	})
	return found
}

func main() {
	outlines := entry{}
	filepath.WalkDir(".", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".go") {
			if file, _ := parser.ParseFile(token.NewFileSet(), path, nil, 0); file != nil {
				outlines[filepath.ToSlash(path)] = entry{"definitions": definitions(file), "links": []any{}}
			}
		}
		return nil
	})
	json.NewEncoder(os.Stdout).Encode(outlines)
}
