package tfconfig

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// Read is something on the disk that a plan depends on. Path starts at the root module's folder.
type Read struct {
	// Path is a file, or a folder with all that is in it.
	Path string `json:"path"`
	// Glob, if it is set, says that only the names that it matches in Path count.
	Glob string `json:"glob,omitempty"`
}

// Survey is all that a plan depends on beside its root module's folder, variables and state, as far as the text can tell.
type Survey struct {
	Reads []Read
	// UnknownPaths holds, for each path that cannot be worked out, the folder that it starts in.
	UnknownPaths []string
	// DataSources names those that read the outside world.
	DataSources []string
	// Doubts says what else can change a plan while nothing on the disk does.
	Doubts []string
	// ExactProviders holds those whose version the configuration fixes, as NAMESPACE/TYPE.
	ExactProviders []string
	// UsesPlace says that a value is made from the folder's absolute path, or from the home folder.
	UsesPlace bool
}

type surveyor struct {
	Survey
	root      *Module
	workspace string
	installed map[string]string
	modules   map[string]*Module
	// steps counts the expressions visited, since loops within loops can multiply them.
	steps int
}

const mostSteps = 200_000

// Survey goes through the module and all its children, which must be installed. values holds the module's variables.
func (m *Module) Survey(dataDir, workspace string, values map[string]any) Survey {
	s := &surveyor{root: m, workspace: workspace, installed: installedModules(dataDir), modules: map[string]*Module{}}
	given := map[string]cty.Value{}
	for name, value := range values {
		if typed, err := jsonvalue.Typed(value); err == nil {
			given[name] = typed
		} else {
			given[name] = cty.DynamicVal
		}
	}
	s.newScope(m, "", ".", given).visit()
	if s.steps > mostSteps {
		s.doubt("its loops are too large to follow")
	}
	slices.SortFunc(s.Reads, func(a, b Read) int { return strings.Compare(a.Path+"\x00"+a.Glob, b.Path+"\x00"+b.Glob) })
	s.Reads = slices.Compact(s.Reads)
	return s.Survey
}

func (s *surveyor) doubt(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.Doubts, text) {
		s.Doubts = append(s.Doubts, text)
	}
}

func (s *surveyor) read(path string) { s.Reads = append(s.Reads, Read{Path: filepath.Clean(path)}) }

var (
	// These compute their result from their arguments alone.
	pureDataSources = []string{"aws_iam_policy_document", "google_iam_policy", "cloudinit_config", "template_cloudinit_config", "null_data_source"}
	// The plans of these follow the clock.
	timedResources = regexp.MustCompile(`^(time_.*|tls_.*_signed_cert|acme_certificate)$`)
	// These live on the agent's disk, so a new agent has to make them again.
	localResources = []string{"local_file", "local_sensitive_file", "archive_file"}
)

func (sc *scope) visit() {
	sc.ExactProviders = append(sc.ExactProviders, sc.module.exactProviders...)
	for _, block := range sc.module.blocks {
		sc.judge(block)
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

func (sc *scope) judge(block *hcl.Block) {
	switch kind := block.Labels[0]; {
	case block.Type == "check":
		for _, nested := range blocks(block.Body, map[string]int{"data": 2}) {
			sc.judge(nested)
		}
	case block.Type == "resource" && timedResources.MatchString(kind):
		sc.doubt("it has a %s, which follows the clock", kind)
	case block.Type == "resource" && slices.Contains(localResources, kind):
		sc.doubt("it has a %s, which lives on one disk", kind)
	case block.Type == "data" && kind == "external":
		sc.doubt("it runs a script, in %s", strings.Join(block.Labels, "."))
	case block.Type != "resource" && !slices.Contains(pureDataSources, kind):
		sc.DataSources = append(sc.DataSources, strings.Join(block.Labels, "."))
	}
}

func (sc *scope) visitBlock(block *hclsyntax.Block) {
	settings, all := attributes(block.Body), expressions(block.Body)
	for _, instance := range sc.instances(settings) {
		for _, expression := range all {
			sc.walk(expression.(hclsyntax.Expression), instance)
			if block.Type == "resource" || block.Type == "data" {
				sc.noteNamedFiles(sc.evaluate(expression, instance))
			}
		}
	}
}

// visitJSON takes every text of a .tf.json file as a template, keys too.
func (sc *scope) visitJSON(body hcl.Body) {
	for name, attribute := range attributes(body) {
		value, _ := attribute.Expr.Value(nil) // with no context, a template stays text
		_ = cty.Walk(value, func(path cty.Path, part cty.Value) (bool, error) {
			texts := []cty.Value{part}
			if len(path) > 0 {
				if key, isKey := path[len(path)-1].(cty.GetAttrStep); isKey {
					texts = append(texts, cty.StringVal(key.Name))
				}
			}
			for _, text := range texts {
				if template := asTemplate(text); template != nil {
					if sc.walk(template, nil); name == "resource" || name == "data" {
						sc.noteNamedFiles(sc.evaluate(template, nil))
					}
				}
			}
			return true, nil
		})
	}
}

// noteNamedFiles serves the files that a provider reads, such as an archive to upload.
func (sc *scope) noteNamedFiles(value cty.Value) {
	_ = cty.Walk(value, func(_ cty.Path, part cty.Value) (bool, error) {
		if part.Type() != cty.String || part.IsNull() {
			return true, nil
		}
		if !part.IsKnown() {
			if start := part.Range().StringPrefix(); strings.HasPrefix(filepath.Clean(start), "..") && !sc.isInModule(start) {
				sc.UnknownPaths = append(sc.UnknownPaths, filepath.Dir(start+"x"))
			}
			return true, nil
		}
		path := part.AsString()
		if len(path) >= longestPath || filepath.IsLocal(path) || path == "" {
			return true, nil
		}
		// An absolute folder is more likely a URL's path, such as "/" or "/var".
		if info, err := os.Stat(resolve(sc.root.Dir, path)); err == nil && (info.Mode().IsRegular() || info.IsDir() && sc.isNear(path)) {
			sc.read(path)
		}
		return true, nil
	})
}

func (sc *scope) isInModule(start string) bool {
	within, err := filepath.Rel(sc.dir, filepath.Dir(start+"x"))
	return err == nil && filepath.IsLocal(within)
}

// isNear is true for a relative path, and for an absolute one that is some levels deep.
func (sc *scope) isNear(path string) bool {
	return !filepath.IsAbs(path) || strings.Count(filepath.Clean(path), "/") > 2
}

var (
	exactVersion = regexp.MustCompile(`(^|,)\s*=?\s*v?\d+(\.\d+){0,2}(-[\w.]+)?\s*(,|$)`)
	// A tag can be moved.
	exactCommit = regexp.MustCompile(`[?&]ref=[0-9a-f]{40,64}(&|$)`)
)

// IsExactVersion reports whether a version constraint allows only one.
func IsExactVersion(constraint string) bool { return exactVersion.MatchString(constraint) }

func (sc *scope) visitCall(name string, arguments hcl.Attributes) {
	key := strings.TrimPrefix(sc.key+"."+name, ".")
	source, version := sc.text(arguments["source"]), sc.text(arguments["version"])
	installed, isInstalled := sc.installed[key]
	if isLocal := strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../"); isLocal {
		written := filepath.Join(sc.dir, source)
		isInstalled = isInstalled && sc.isSameFolder(written, installed)
		sc.read(written)
	} else if !IsExactVersion(version) && !exactCommit.MatchString(source) {
		sc.doubt("module %s is not pinned to a version or a commit", key)
		return
	}
	child := sc.load(installed)
	if !isInstalled || child == nil {
		sc.doubt("module %s is not installed as it is written", key)
		return
	}
	for _, instance := range sc.instances(arguments) {
		given := map[string]cty.Value{}
		for name, argument := range arguments {
			given[name] = sc.evaluate(argument.Expr, instance)
		}
		if sc.steps++; sc.steps <= mostSteps {
			sc.newScope(child, key, installed, given).visit()
		}
	}
}

func (s *surveyor) isSameFolder(one, other string) bool {
	first, err := os.Stat(resolve(s.root.Dir, one))
	second, _ := os.Stat(resolve(s.root.Dir, other))
	return err == nil && os.SameFile(first, second)
}

// load gives nil for a module that Terraform will say is wrong.
func (s *surveyor) load(dir string) *Module {
	if _, isLoaded := s.modules[dir]; !isLoaded {
		s.modules[dir], _ = Load(resolve(s.root.Dir, dir), s.root.isOpenTofu)
	}
	return s.modules[dir]
}

// ShortProvider is a provider's address without its registry, which differs between Terraform and OpenTofu.
func ShortProvider(source string) string {
	parts := strings.Split("hashicorp/"+strings.ToLower(source), "/")
	return strings.Join(parts[len(parts)-2:], "/")
}

// Requirement is an entry of required_providers. Either part may be empty.
type Requirement struct{ Source, Version string }

func (m *Module) readRequirements(body hcl.Body) {
	for name, attribute := range attributes(body) {
		var requirement Requirement
		requirement.Version, _ = constant(attribute).(string)
		// configuration_aliases is no constant, so the pairs are read one by one.
		pairs, _ := hcl.ExprMap(attribute.Expr)
		for _, pair := range pairs {
			value, _ := constant(&hcl.Attribute{Expr: pair.Value}).(string)
			switch constant(&hcl.Attribute{Expr: pair.Key}) {
			case "source":
				requirement.Source = value
			case "version":
				requirement.Version = value
			}
		}
		m.RequiredProviders[name] = requirement
		if IsExactVersion(requirement.Version) {
			m.exactProviders = append(m.exactProviders, ShortProvider(cmp.Or(requirement.Source, name)))
		}
	}
}

var lockedProvider = regexp.MustCompile(`(?m)^\s*provider\s+"([^"]+)"`)

// LockedProviders lists those in a lock file, by their whole addresses.
func LockedProviders(content []byte) (addresses []string) {
	for _, match := range lockedProvider.FindAllSubmatch(content, -1) {
		addresses = append(addresses, string(match[1]))
	}
	return addresses
}
