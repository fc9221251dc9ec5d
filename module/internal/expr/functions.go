package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// HasFunction reports whether an expression can call a function of this name.
func HasFunction(name string) bool {
	_, isKnown := functions()[name]
	return isKnown
}

// functions holds those of Terraform's that depend on their arguments alone. functions_test.go compares each with
// `terraform console`.
var functions = sync.OnceValue(func() map[string]function.Function {
	return map[string]function.Function{
		"abs":      stdlib.AbsoluteFunc,
		"ceil":     stdlib.CeilFunc,
		"floor":    stdlib.FloorFunc,
		"log":      stdlib.LogFunc,
		"max":      stdlib.MaxFunc,
		"min":      stdlib.MinFunc,
		"parseint": stdlib.ParseIntFunc,
		"pow":      stdlib.PowFunc,
		"signum":   stdlib.SignumFunc,

		"chomp":       stdlib.ChompFunc,
		"format":      stdlib.FormatFunc,
		"formatlist":  stdlib.FormatListFunc,
		"indent":      stdlib.IndentFunc,
		"join":        stdlib.JoinFunc,
		"lower":       stdlib.LowerFunc,
		"upper":       stdlib.UpperFunc,
		"regex":       stdlib.RegexFunc,
		"regexall":    stdlib.RegexAllFunc,
		"split":       stdlib.SplitFunc,
		"strrev":      stdlib.ReverseFunc,
		"substr":      stdlib.SubstrFunc,
		"title":       stdlib.TitleFunc,
		"trim":        stdlib.TrimFunc,
		"trimprefix":  stdlib.TrimPrefixFunc,
		"trimsuffix":  stdlib.TrimSuffixFunc,
		"trimspace":   stdlib.TrimSpaceFunc,
		"formatdate":  stdlib.FormatDateFunc,
		"timeadd":     stdlib.TimeAddFunc,
		"replace":     replace,
		"startswith":  textTest(strings.HasPrefix),
		"endswith":    textTest(strings.HasSuffix),
		"strcontains": textTest(strings.Contains),
		"basename":    ofText(filepath.Base),
		"dirname":     ofText(filepath.Dir),

		"chunklist":       stdlib.ChunklistFunc,
		"coalescelist":    stdlib.CoalesceListFunc,
		"compact":         stdlib.CompactFunc,
		"concat":          stdlib.ConcatFunc,
		"contains":        stdlib.ContainsFunc,
		"distinct":        stdlib.DistinctFunc,
		"element":         stdlib.ElementFunc,
		"flatten":         stdlib.FlattenFunc,
		"keys":            stdlib.KeysFunc,
		"merge":           stdlib.MergeFunc,
		"range":           stdlib.RangeFunc,
		"reverse":         stdlib.ReverseListFunc,
		"setintersection": stdlib.SetIntersectionFunc,
		"setproduct":      stdlib.SetProductFunc,
		"setsubtract":     stdlib.SetSubtractFunc,
		"setunion":        stdlib.SetUnionFunc,
		"slice":           stdlib.SliceFunc,
		"sort":            stdlib.SortFunc,
		"values":          stdlib.ValuesFunc,
		"zipmap":          stdlib.ZipmapFunc,
		"alltrue":         allTrue,
		"anytrue":         anyTrue,
		"coalesce":        coalesce,
		"index":           index,
		"length":          length,
		"lookup":          lookup,
		"matchkeys":       matchKeys,
		"one":             one,
		"sum":             sum,
		"transpose":       transpose,

		"jsondecode":   stdlib.JSONDecodeFunc,
		"jsonencode":   stdlib.JSONEncodeFunc,
		"csvdecode":    stdlib.CSVDecodeFunc,
		"yamldecode":   ctyyaml.YAMLDecodeFunc,
		"yamlencode":   ctyyaml.YAMLEncodeFunc,
		"urlencode":    ofText(url.QueryEscape),
		"base64decode": base64Decode,
		"base64encode": ofText(func(text string) string { return toBase64([]byte(text)) }),
		"md5":          hashOf(md5.New, hex.EncodeToString),
		"sha1":         hashOf(sha1.New, hex.EncodeToString),
		"sha256":       hashOf(sha256.New, hex.EncodeToString),
		"sha512":       hashOf(sha512.New, hex.EncodeToString),
		"base64sha256": hashOf(sha256.New, toBase64),
		"base64sha512": hashOf(sha512.New, toBase64),

		"cidrhost":    cidrHost,
		"cidrnetmask": cidrNetmask,
		"cidrsubnet":  cidrSubnet,
		"cidrsubnets": cidrSubnets,

		"can":      tryfunc.CanFunc,
		"try":      tryfunc.TryFunc,
		"tobool":   stdlib.MakeToFunc(cty.Bool),
		"tonumber": stdlib.MakeToFunc(cty.Number),
		"tostring": stdlib.MakeToFunc(cty.String),
		"tolist":   stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"toset":    stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"tomap":    stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	}
})

// signature is a function's types. Rest, if it is set, is that of any further arguments.
type signature struct {
	takes []cty.Type
	rest  *function.Parameter
	gives cty.Type
}

func takes(kinds ...cty.Type) signature { return signature{takes: kinds, gives: cty.DynamicPseudoType} }

func (s signature) andAny(rest function.Parameter) signature {
	s.rest = &rest
	return s
}

func (s signature) giving(kind cty.Type) signature {
	s.gives = kind
	return s
}

// does makes the function. Its result is unknown unless every argument is wholly known.
func (s signature) does(compute func(args []cty.Value) (cty.Value, error)) function.Function {
	spec := &function.Spec{VarParam: s.rest, Type: function.StaticReturnType(s.gives)}
	for _, kind := range s.takes {
		spec.Params = append(spec.Params, function.Parameter{Name: kind.FriendlyNameForConstraint(), Type: kind})
	}
	spec.Impl = func(args []cty.Value, gives cty.Type) (cty.Value, error) {
		if !cty.TupleVal(args).IsWhollyKnown() {
			return cty.UnknownVal(gives), nil
		}
		return compute(args)
	}
	return function.New(spec)
}

var toBase64 = base64.StdEncoding.EncodeToString

func ofText(compute func(string) string) function.Function {
	return takes(cty.String).giving(cty.String).does(func(args []cty.Value) (cty.Value, error) {
		return cty.StringVal(compute(args[0].AsString())), nil
	})
}

func textTest(holds func(text, part string) bool) function.Function {
	return takes(cty.String, cty.String).giving(cty.Bool).does(func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(holds(args[0].AsString(), args[1].AsString())), nil
	})
}

func hashOf(start func() hash.Hash, encode func([]byte) string) function.Function {
	return ofText(func(text string) string {
		sum := start()
		sum.Write([]byte(text))
		return encode(sum.Sum(nil))
	})
}

var base64Decode = takes(cty.String).giving(cty.String).does(func(args []cty.Value) (cty.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil || !utf8.Valid(decoded) {
		return cty.NilVal, errors.New("it is not the base64 of a text in UTF-8")
	}
	return cty.StringVal(string(decoded)), nil
})

// replace takes what stands between slashes for a regular expression.
var replace = takes(cty.String, cty.String, cty.String).giving(cty.String).
	does(func(args []cty.Value) (cty.Value, error) {
		text := args[0].AsString()
		wanted := args[1].AsString()
		replacement := args[2].AsString()
		if len(wanted) < len("//") || !strings.HasPrefix(wanted, "/") || !strings.HasSuffix(wanted, "/") {
			return cty.StringVal(strings.ReplaceAll(text, wanted, replacement)), nil
		}
		pattern, err := regexp.Compile(wanted[1 : len(wanted)-1])
		if err != nil {
			return cty.NilVal, err
		}
		return cty.StringVal(pattern.ReplaceAllString(text, replacement)), nil
	})
