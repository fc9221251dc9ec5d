package tfconfig

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// Read is something on the disk that a stack depends on. A relative Path starts at the root module's folder.
type Read struct {
	// Path is a file, or a folder with all that is in it.
	Path string `json:"path"`
	// Glob, if it is set, says that only the names that it matches in Path count.
	Glob string `json:"glob,omitempty"`
}

// Call is a module block.
type Call struct {
	// Key is the module's in Terraform's manifest.
	Key, Source, Version string
	// Dir is its path.module. It is empty for one that is yet to be fetched.
	Dir string
}

// IsLocal is false for a module that Terraform fetches.
func (c Call) IsLocal() bool {
	return strings.HasPrefix(c.Source, "./") || strings.HasPrefix(c.Source, "../")
}

// A tag can be moved.
var exactCommit = regexp.MustCompile(`[?&]ref=[0-9a-f]{40,64}(&|$)`)

// IsPinned reports whether every fetch gives the same.
func (c Call) IsPinned() bool { return IsExactVersion(c.Version) || exactCommit.MatchString(c.Source) }

// Survey is what a configuration reads, writes and runs, as far as its text and its variables tell.
type Survey struct {
	// Reads holds what the file functions read.
	Reads []Read
	// UnknownPaths holds each of their paths that cannot be worked out, with Unknown in it.
	UnknownPaths []string
	Calls        []Call
	// ModulePaths holds the way to each local module as it is written, before any link is followed.
	ModulePaths []string
	// Texts holds the strings of the resources and data sources, and Settings those of the providers.
	Texts    []Text
	Settings []string

	Commands     []Command
	Writes       []Write
	Archives     []Archive
	RemoteStates []RemoteState

	// DataSources names the others that read the outside world.
	DataSources []string
	// Doubts says what else can change a plan while nothing on the disk does.
	Doubts []string
	// ExactProviders holds those whose version the configuration fixes, as NAMESPACE/TYPE.
	ExactProviders []string
	// UsesPlace says that a value is made from the folder's absolute path, and UsesHome from the home folder.
	UsesPlace, UsesHome bool
	// Incomplete says that the survey gave up, so the configuration may read and run anything.
	Incomplete bool
}

type surveyor struct {
	Survey
	root      *Module
	workspace string
	installed map[string]string
	modules   map[string]*Module
	functions map[string]function.Function
	seenTexts map[Text]bool
	// steps counts the expressions visited, since loops within loops can multiply them.
	steps int
}

const (
	mostSteps = 200_000
	// A module may call itself.
	deepestModule = 30
	longestPath   = 4096
)

// Survey goes through the module and its children: the local ones, and those that have been fetched into dataDir.
// values holds the module's variables. One that is Unknown is not known yet.
func (m *Module) Survey(dataDir, workspace string, values map[string]any) Survey {
	s := &surveyor{
		root: m, workspace: workspace, installed: installedModules(dataDir),
		modules: map[string]*Module{}, functions: functionsIn(m.Dir), seenTexts: map[Text]bool{},
	}
	given := map[string]cty.Value{}
	for name, value := range values {
		typed, err := jsonvalue.Typed(value)
		if err != nil || value == Unknown {
			typed = cty.DynamicVal
		}
		given[name] = typed
	}
	s.newScope(m, "", ".", given).visit()
	if s.steps > mostSteps {
		s.Incomplete = true
		s.doubt("its loops are too large to follow")
	}
	s.Reads = SortedReads(s.Reads)
	return s.Survey
}

// SortedReads sorts the list, and drops what it repeats.
func SortedReads(reads []Read) []Read {
	slices.SortFunc(
		reads,
		func(a, b Read) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Glob, b.Glob)) },
	)
	return slices.Compact(reads)
}

func (s *surveyor) doubt(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.Doubts, text) {
		s.Doubts = append(s.Doubts, text)
	}
}

func (s *surveyor) read(path string) { s.Reads = append(s.Reads, Read{Path: filepath.Clean(path)}) }

func (s *surveyor) noteText(text Text) {
	if text.Value != "" && text.Value != Unknown && len(text.Value) < longestPath && !s.seenTexts[text] {
		s.seenTexts[text] = true
		s.Texts = append(s.Texts, text)
	}
}

func (sc *scope) visit() {
	sc.ExactProviders = append(sc.ExactProviders, sc.module.exactProviders...)
	for _, block := range sc.module.blocks {
		sc.noteBlock(block)
	}
	for _, body := range sc.module.bodies {
		native, isNative := body.(*hclsyntax.Body)
		if !isNative {
			sc.visitJSON(body)
			continue
		}
		for _, block := range native.Blocks {
			sc.visitBlock(block)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sc.module.calls)) {
		sc.visitCall(name, sc.module.calls[name])
	}
}

func (sc *scope) visitBlock(block *hclsyntax.Block) {
	if block.Type == "provider" {
		sc.noteSettings(block)
	}
	settings := attributes(block.Body)
	// The loop's own expression counts even if it gives nothing.
	for _, loop := range []*hcl.Attribute{settings["count"], settings["for_each"]} {
		if loop != nil {
			sc.walk(loop.Expr.(hclsyntax.Expression), nil)
		}
	}
	all := expressions(block.Body)
	instances, _ := sc.instances(settings)
	for _, instance := range instances {
		for _, expression := range all {
			sc.walk(expression.(hclsyntax.Expression), instance)
		}
	}
}

// visitJSON takes every text of a .tf.json file as a template, keys too.
func (sc *scope) visitJSON(body hcl.Body) {
	for _, attribute := range attributes(body) {
		value, _ := attribute.Expr.Value(nil) // with no context, a template stays text
		for path, part := range cty.DeepValues(value) {
			texts := []cty.Value{part}
			if len(path) > 0 {
				if key, isKey := path[len(path)-1].(cty.GetAttrStep); isKey {
					texts = append(texts, cty.StringVal(key.Name))
				}
			}
			for _, text := range texts {
				if template := asTemplate(text); template != nil {
					sc.walk(template, nil)
				}
			}
		}
	}
}

func (sc *scope) visitCall(name string, arguments hcl.Attributes) {
	call := sc.locate(name, arguments)
	if !slices.Contains(sc.Calls, call) {
		sc.Calls = append(sc.Calls, call)
	}
	if !call.IsLocal() && !call.IsPinned() {
		sc.doubt("module %s is not pinned to a version or a commit", call.Key)
	}
	child := sc.load(call.Dir)
	if child == nil || strings.Count(call.Key, ".") > deepestModule {
		sc.doubt("module %s is not installed as it is written", call.Key)
		return
	}
	instances, areKnown := sc.instances(arguments)
	for _, instance := range instances {
		given := map[string]cty.Value{}
		for name, argument := range arguments {
			given[name] = sc.evaluate(argument.Expr, instance)
			sc.noteLostParts(argument, given[name], instance)
		}
		sc.steps++
		if sc.steps <= mostSteps {
			inner := sc.newScope(child, call.Key, call.Dir, given)
			inner.isCertain = sc.isCertain && areKnown
			inner.visit()
		}
	}
}

// noteLostParts serves an argument that reaches the child as unknown, though parts of its text are known here.
func (sc *scope) noteLostParts(argument *hcl.Attribute, value cty.Value, bound bindings) {
	if value.IsWhollyKnown() {
		return
	}
	for _, text := range sc.texts(argument.Expr, bound) {
		sc.noteText(Text{Value: text})
	}
}

func (sc *scope) locate(name string, arguments hcl.Attributes) Call {
	call := Call{
		Key:    strings.TrimPrefix(sc.key+"."+name, "."),
		Source: sc.sketch(arguments["source"], nil), Version: sc.sketch(arguments["version"], nil),
	}
	if !call.IsLocal() || strings.Contains(call.Source, Unknown) {
		call.Dir = sc.installed[call.Key]
		return call
	}
	call.Dir = filepath.Join(sc.dir, call.Source)
	sc.ModulePaths = append(sc.ModulePaths, call.Dir)
	// Terraform follows the links on the way, so a linked module has other neighbours than the link has.
	if resolved, err := filepath.EvalSymlinks(resolve(sc.root.Dir, call.Dir)); err == nil && !filepath.IsAbs(call.Dir) {
		call.Dir, _ = filepath.Rel(sc.root.Dir, resolved) // both are absolute
	}
	return call
}

// load gives nil for a module that is not there, or that Terraform will say is wrong.
func (s *surveyor) load(dir string) *Module {
	if _, isLoaded := s.modules[dir]; !isLoaded && dir != "" {
		s.modules[dir], _ = Load(resolve(s.root.Dir, dir), s.root.isOpenTofu)
	}
	return s.modules[dir]
}
