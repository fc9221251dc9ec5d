package terragrunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// mirror is the tree at its own path below root. Its files of HCL are rewritten, and the rest are links.
type mirror struct {
	root       string
	terragrunt process.Program
}

func (c *conversion) rewritten() map[string]string {
	taints := findTaints(c.files)
	texts := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		f := c.files[path]
		texts[path] = rewriter{f, &c.markers, taints}.whole()
		if filepath.Base(path) != stackFile || !tree.Contains(c.dir, path) {
			continue
		}
		if !tree.IsDir(filepath.Join(filepath.Dir(path), stackDir)) &&
			!strings.Contains(string(f.content), "no_dot_terragrunt_stack") {
			c.refuse(f.name+":1", "its units are not there yet; run `terragrunt stack generate` first")
		}
		for _, block := range f.body.Blocks {
			if block.Type != "locals" && taints.ofBody(f, block.Body) != clean {
				c.refuse(
					f.place(block.TypeRange),
					"`stack generate` has frozen a value of get_env, run_cmd or sops; look it up in the unit",
				)
			}
		}
	}
	return texts
}

func (m mirror) fill(texts map[string]string) error {
	dirs := map[string]bool{}
	for path, text := range texts {
		for dir := filepath.Dir(path); !dirs[dir]; dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
		if err := os.MkdirAll(m.root+filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(m.root+path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	for dir := range dirs {
		entries, _ := os.ReadDir(dir) // a folder above the tree may not be ours to list
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			target := path
			// It is to lead to the mirror's own folder.
			if link := tree.LinkTarget(path); link != "" && dirs[tree.Resolved(path)] {
				target = m.root + tree.Resolved(path)
			}
			if entry.Name() == cacheDir {
				continue
			}
			if err := os.Symlink(target, m.root+path); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// run gives what a command prints in the mirror of dir, with the real paths.
func (m mirror) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	terragrunt := m.terragrunt
	terragrunt.Dir = m.root + dir
	run, err := terragrunt.Run(ctx, nil, args...)
	// It may report an error, and still end well with an empty value.
	if complaint := strings.TrimSpace(strings.ReplaceAll(run.Stderr, m.root, "")); complaint != "" && ctx.Err() == nil {
		lines := strings.Split(complaint, "\n")
		const most = 6
		return nil, errors.New(space.ReplaceAllString(strings.Join(lines[:min(most, len(lines))], " "), " "))
	}
	return []byte(strings.ReplaceAll(run.Stdout, m.root, "")), err
}

// ask decodes the JSON of a command.
func (m mirror) ask(ctx context.Context, dir string, into any, args ...string) error {
	printed, err := m.run(ctx, dir, append(args, "--json")...)
	if err != nil {
		return err
	}
	return jsonvalue.Decode(printed, into)
}

// What Terragrunt and its own functions need stays in the second mirror's environment.
var neededVariables = []string{
	"PATH", "HOME", "AWS_", "TG_", "TERRAGRUNT_", "HTTP", "http", "NO_PROXY", "no_proxy", "SSL_", "GIT_", "XDG_",
	"MISE_", "ASDF_", "TENV_", "TGENV_",
}

func (c *conversion) mirrors(scratch, program string) (first, second mirror) {
	// No state is read, so there is nothing for Terraform to do.
	env := c.env.Without("TG_SOURCE", "TG_WORKING_DIR", "TG_CONFIG", "TG_LOG", "TG_FEATURE").With(
		"TG_TF_PATH=false", "TG_NON_INTERACTIVE=true", "TG_NO_COLOR=true", "TG_NO_TIPS=true", "TG_LOG_LEVEL=error",
		"TG_LOG_CUSTOM_FORMAT=%msg", "TG_DOWNLOAD_DIR="+filepath.Join(scratch, "cache"),
	)
	bare := maps.Clone(env)
	maps.DeleteFunc(bare, func(name, _ string) bool {
		startsName := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		return !slices.ContainsFunc(neededVariables, startsName)
	})
	return mirror{filepath.Join(scratch, "one"), process.Program{Path: program, Env: env}},
		mirror{filepath.Join(scratch, "the/other"), process.Program{Path: program, Env: bare}}
}

// listing is what `terragrunt find` says of a folder.
type listing struct {
	Type, Path string
	Include    map[string]string
	Reading    []string
}

func (c *conversion) renderUnits(ctx context.Context, program string) ([]*unit, error) {
	scratch, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	first, second := c.mirrors(tree.Resolved(scratch), program)
	texts := c.rewritten()
	if len(texts) == 0 {
		return nil, nil
	}
	if err := errors.Join(first.fill(texts), second.fill(texts)); err != nil {
		return nil, fmt.Errorf("making a mirror of the tree: %w", err)
	}
	var listings []listing
	// Rendering reports what is wrong with a unit.
	first.terragrunt = first.terragrunt.With("TG_LOG_DISABLE=true")
	if err := first.ask(ctx, c.dir, &listings, "find", "--include", "--reading"); err != nil {
		return nil, fmt.Errorf("listing the units, which takes Terragrunt 1.0: %w", err)
	}
	first.terragrunt = first.terragrunt.With("TG_LOG_DISABLE=")
	units := c.unitsIn(listings)
	failures := make([]error, len(units))
	slots := make(chan struct{}, runtime.NumCPU())
	var running sync.WaitGroup
	for i, u := range units {
		running.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			failures[i] = u.render(ctx, first, second)
		})
	}
	running.Wait()
	c.refuseUnrendered(units, failures)
	return units, context.Cause(ctx)
}

// The second is what Terragrunt says of inputs that are one marker as a whole.
var tripsOverMarker = regexp.MustCompile(anyMarker.String() + `|cannot unmarshal string into Go struct field CtyJSON`)

// refuseUnrendered says each cause once, since a file that all units include gives them all the same.
func (c *conversion) refuseUnrendered(units []*unit, failures []error) {
	byCause := map[string][]*unit{}
	for i, failure := range failures {
		if failure != nil {
			units[i].hasFailed = true
			cause := c.markers.explained(failure.Error())
			if tripsOverMarker.MatchString(failure.Error()) {
				cause = "it must know a value that comes from get_env, run_cmd or sops, and none is frozen; " +
					"write that value out: " + cause
			}
			byCause[cause] = append(byCause[cause], units[i])
		}
	}
	for cause, failed := range byCause {
		what := "it"
		if len(failed) > 1 {
			what = fmt.Sprintf("it, nor %d other units", len(failed)-1)
		}
		c.refuse(failed[0].placeOf("include"), "terragrunt cannot render %s: %s", what, cause)
	}
}

// unitsIn leaves out a file that others include, as the root of an older tree is.
func (c *conversion) unitsIn(listings []listing) (units []*unit) {
	isIncluded := map[string]bool{}
	for _, listed := range listings {
		for _, path := range listed.Include {
			isIncluded[tree.From(c.dir, path)] = true
		}
	}
	slices.SortFunc(listings, func(a, b listing) int { return cmp.Compare(a.Path, b.Path) })
	for _, listed := range listings {
		dir := tree.From(c.dir, listed.Path)
		own := c.files[filepath.Join(dir, unitFile)]
		if listed.Type != "unit" || own == nil || isIncluded[filepath.Join(dir, unitFile)] {
			continue
		}
		u := &unit{dir: dir, files: []*file{own}}
		// The last include beats those before it.
		for _, block := range slices.Backward(own.body.Blocks) {
			if path := listed.Include[strings.Join(block.Labels, "")]; block.Type == "include" &&
				c.files[tree.From(c.dir, path)] != nil {
				u.files = append(u.files, c.files[tree.From(c.dir, path)])
			}
		}
		for _, name := range slices.AppendSeq(listed.Reading, maps.Values(listed.Include)) {
			path := tree.From(c.dir, name)
			if filepath.Ext(path) == ".hcl" && tree.Exists(path) && c.files[path] == nil &&
				c.files[tree.Resolved(path)] == nil {
				c.refuse(own.name+":1", "it reads %s, which is outside the checkout; move that into the tree", name)
			}
		}
		units = append(units, u)
	}
	return units
}

func (u *unit) render(ctx context.Context, first, second mirror) error {
	var one, other any
	if err := first.ask(ctx, u.dir, &one, "render"); err != nil {
		return err
	}
	if err := second.ask(ctx, u.dir, &other, "render"); err != nil {
		return fmt.Errorf("in another folder and environment: %w", err)
	}
	if err := jsonvalue.Convert(common(one, other), &u.config); err != nil {
		return err
	}
	return u.restoreNumbers(ctx, first)
}

// common has a gap wherever two renderings differ.
func common(one, other any) any {
	if reflect.DeepEqual(one, other) {
		return one
	}
	entries, _ := one.(map[string]any)
	otherEntries, _ := other.(map[string]any)
	if entries != nil && slices.Equal(slices.Sorted(maps.Keys(entries)), slices.Sorted(maps.Keys(otherEntries))) {
		for key := range entries {
			entries[key] = common(entries[key], otherEntries[key])
		}
		return entries
	}
	items, _ := one.([]any)
	otherItems, _ := other.([]any)
	if items != nil && len(items) == len(otherItems) {
		for i := range items {
			items[i] = common(items[i], otherItems[i])
		}
		return items
	}
	return machineGap
}
