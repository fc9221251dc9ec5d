package tfconfig

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// functionsIn holds those of Terraform's functions that paths are made with, and that we compute exactly as it does.
// What any other gives is unknown.
func functionsIn(dir string) map[string]function.Function {
	return map[string]function.Function{
		"trimspace":  stdlib.TrimSpaceFunc,
		"trim":       stdlib.TrimFunc,
		"chomp":      stdlib.ChompFunc,
		"substr":     stdlib.SubstrFunc,
		"element":    stdlib.ElementFunc,
		"formatlist": stdlib.FormatListFunc,
		"compact":    stdlib.CompactFunc,
		"distinct":   stdlib.DistinctFunc,
		"contains":   stdlib.ContainsFunc,
		"tostring":   stdlib.MakeToFunc(cty.String),
		"format":     stdlib.FormatFunc,
		"join":       stdlib.JoinFunc,
		"split":      stdlib.SplitFunc,
		"lower":      stdlib.LowerFunc,
		"upper":      stdlib.UpperFunc,
		"trimprefix": stdlib.TrimPrefixFunc,
		"trimsuffix": stdlib.TrimSuffixFunc,
		"concat":     stdlib.ConcatFunc,
		"merge":      stdlib.MergeFunc,
		"keys":       stdlib.KeysFunc,
		"values":     stdlib.ValuesFunc,
		"flatten":    stdlib.FlattenFunc,
		"sort":       stdlib.SortFunc,
		"toset":      stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"tolist":     stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"dirname":    textFunction(filepath.Dir),
		"basename":   textFunction(filepath.Base),
		"pathexpand": textFunction(expandHome),
		"abspath":    textFunction(func(path string) string { return filepath.Clean(resolve(dir, path)) }),
		"fileset": function.New(&function.Spec{
			Params: []function.Parameter{{Type: cty.String}, {Type: cty.String}},
			Type:   function.StaticReturnType(cty.Set(cty.String)),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				names, err := FileSet(
					resolve(dir, args[0].AsString()),
					args[1].AsString(),
					func(string) bool { return false },
				)
				if err != nil || len(names) == 0 {
					return cty.SetValEmpty(cty.String), err
				}
				var values []cty.Value
				for _, name := range names {
					values = append(values, cty.StringVal(name))
				}
				return cty.SetVal(values), nil
			},
		}),
	}
}

var unknownFunction = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl:     func([]cty.Value, cty.Type) (cty.Value, error) { return cty.DynamicVal, nil },
})

func textFunction(compute func(string) string) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(compute(args[0].AsString())), nil
		},
	})
}

func expandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(os.Getenv("HOME"), path[1:])
	}
	return path
}

// FileSet lists, from dir, the files that Terraform's fileset would. It enters nothing that is hidden.
func FileSet(dir, glob string, isHidden func(path string) bool) (names []string, err error) {
	start, rest := doublestar.SplitPattern(filepath.Clean(strings.TrimLeft(glob, "/")))
	root := filepath.Join(dir, start)
	matches, err := doublestar.Glob(
		prunedFS{os.DirFS(root).(fs.StatFS), root, isHidden},
		rest,
		doublestar.WithFilesOnly(),
	)
	for _, match := range matches {
		names = append(names, filepath.Join(start, match))
	}
	slices.Sort(names)
	return names, err
}

type prunedFS struct {
	fs.StatFS
	root     string
	isHidden func(path string) bool
}

func (p prunedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(p.StatFS, name)
	return slices.DeleteFunc(
		entries,
		func(entry fs.DirEntry) bool { return p.isHidden(filepath.Join(p.root, name, entry.Name())) },
	), err
}
